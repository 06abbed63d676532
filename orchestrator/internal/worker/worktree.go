package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
	"coppice/worktree"
)

func (a *attempt) worktreeTools() []agents.Tool {
	return []agents.Tool{
		agents.NewTool(agents.ToolSpec{
			Name: "EnterWorktree", Rare: true, Changes: true, Rejoin: true,
			Description: "You have a worktree of your own already. This names it and, if it holds no work, moves it to the target's tip.",
		}, a.enterWorktree),
		agents.NewTool(agents.ToolSpec{
			Name: "ExitWorktree", Rare: true, Changes: true, Rejoin: true, Argument: "action",
			Description: "Parts with your work so far; you then carry on in the same folder, clean at the target's tip. " +
				"You need not call this to finish: what you leave lands anyway. " + toolbox.ExitActions + " Landing ends your background commands.",
		}, a.exitWorktree),
	}
}

func (a *attempt) enterWorktree(ctx context.Context, _ agents.Call, _ struct{}) (string, error) {
	a.slotUse.Lock()
	defer a.slotUse.Unlock()
	tip, err := a.tip(ctx)
	if err == nil && tip != a.slot.Base() {
		_, err = a.slot.MoveIfClean(ctx, tip)
	}
	if tip != a.slot.Base() {
		return fmt.Sprintf("Your worktree is %s. It holds work, so it stays behind the tip of %s.", a.slot.Dir(), a.Landing.Branch), err
	}
	return fmt.Sprintf("Your worktree is %s, based on the tip of %s.", a.slot.Dir(), a.Landing.Branch), err
}

func (a *attempt) exitWorktree(ctx context.Context, call agents.Call, in toolbox.ExitInput) (string, error) {
	if err := in.Check(); err != nil {
		return "", err
	}
	work, err := a.slot.Snapshot(ctx, "")
	switch {
	case err != nil:
		return "", err
	case work.IsZero():
		return "Your worktree holds no work.", nil
	case in.Action == protocol.Land:
		return a.landNow(ctx, call, in.Message)
	case in.Action == protocol.Keep:
		branch, err := a.keep(ctx, work)
		if err != nil {
			return "", err
		}
		return a.shed(ctx, work, "Your work is on the branch "+branch+", and will not land.")
	case in.DiscardChanges:
		return a.shed(ctx, work, "Your work was discarded.")
	}
	paths, err := a.repo.ChangedPaths(ctx, work)
	return "", cmp.Or(err, toolbox.WouldDiscard(paths))
}

// landNow hands the work to the queue as a child, which meets all that the task's own change would.
func (a *attempt) landNow(ctx context.Context, call agents.Call, message string) (string, error) {
	work, message, err := a.offer(ctx, call, cmp.Or(a.Spec.Message, message))
	if err != nil || work.IsZero() {
		return "Your worktree holds no work.", err
	}
	paths, err := a.repo.ChangedPaths(ctx, work)
	if err != nil {
		return "", err
	}
	child, err := protocol.Spawn.Call(ctx, a.Bus, protocol.SpawnRequest{Parent: a.ref, Spec: record.Spec{
		ID: a.Spec.ID + "-landing", Message: message, Given: &record.Given{Change: work, ByModel: true, Paths: paths},
		Spawn: &record.Spawn{Call: call.ID, Depth: a.depth() + 1, Authority: call.Authority},
	}})
	if err != nil {
		return "", err
	}
	if state := child.State; !state.Status.Good() {
		return "", fmt.Errorf("your work has not landed, and is still in your worktree:\n%s\nMend that and land again, or finish: a conflict then comes back to you, merged onto the tip",
			agents.Quote(cmp.Or(state.Detail, string(state.Status))))
	}
	if child.State.Commit == "" {
		return a.shed(ctx, child.State.Work, a.Landing.Branch+" has your work already.")
	}
	return a.shed(ctx, child.State.Work, fmt.Sprintf("Your work landed as %.10s.", child.State.Commit))
}

func (a *attempt) offer(ctx context.Context, call agents.Call, message string) (work worktree.Change, _ string, err error) {
	if err = a.check(ctx); err == nil {
		work, message, err = a.slot.Offer(ctx, a.handedPin(call), message)
	}
	if err == nil {
		err = a.hand(ctx, work)
	}
	_, failed := errors.AsType[*setback](err)
	if _, refused := errors.AsType[*worktree.Rejection](err); failed || refused {
		err = toolbox.NotQueued(err.Error())
	}
	return work, message, err
}

func (a *attempt) shed(ctx context.Context, done worktree.Change, outcome string) (string, error) {
	a.slotUse.Lock()
	defer a.slotUse.Unlock()
	var conflicts []string
	tip, err := a.tip(ctx)
	if err == nil {
		conflicts, err = a.slot.Shed(ctx, done, tip)
	}
	if err != nil {
		return "", fmt.Errorf("%s But your worktree could not be cleared: %w", outcome, err)
	}
	if len(conflicts) > 0 {
		outcome += " What was written meanwhile has conflicts in " + strings.Join(conflicts, ", ") + "."
	}
	return outcome + " Your worktree is now at the tip of " + a.Landing.Branch + ".", nil
}

// check runs the task's check, if it has one. What that writes does not stay.
func (a *attempt) check(ctx context.Context) error {
	if a.Spec.Check == "" {
		return nil
	}
	return a.slot.Scratch(ctx, func() error {
		_, err := a.shell(ctx, a.checker(), a.Spec.Check, setback{protocol.Rejected, record.ReasonGate, "the check `" + a.Spec.Check + "`"})
		return err
	})
}
