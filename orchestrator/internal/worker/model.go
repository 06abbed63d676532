package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"coppice/agents"
	"coppice/internal/sandbox"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
	"coppice/orchestrator/internal/workflow"
)

// DefaultType serves a prompt that names no type.
const DefaultType = "general-purpose"

// equip finds the task's type. The child of an agent that is still planning only reads.
func (a *attempt) equip(loadKit func() (*agents.Kit, error)) (err error) {
	if a.kit, err = loadKit(); err != nil {
		return err
	}
	if a.kind = agents.Coordinator(); !a.Spec.Coordinates {
		a.kind, err = a.kit.FindType(cmp.Or(a.Spec.Type, DefaultType))
	}
	if a.Spec.Judges != nil {
		a.kind = asReviewer(a.kind)
	}
	a.kind.ReadOnly = a.kind.ReadOnly || a.Spec.Spawn != nil && a.Spec.Spawn.Snapshot != ""
	return err
}

func (a *attempt) authority() agents.Authority {
	if a.Spec.Spawn != nil {
		return a.Spec.Spawn.Authority
	}
	if a.Spec.Author != nil {
		return a.Spec.Author.Authority
	}
	return agents.NewAuthority(a.Config.PermissionMode, a.Plan)
}

func (a *attempt) agent() agents.Agent {
	var deniedMu sync.Mutex
	caller := toolbox.Caller{
		Name: a.Spec.ID, Address: a.ref.Address(), Attempt: &a.ref, Env: a.env, Root: a.Root, Dir: a.slot.Dir(), RunnerFor: a.runnerFor,
		Use: func(_ context.Context, use func(*messaging.Bus) error) error { return use(a.Bus) },
	}
	return a.announcing(agents.Agent{
		Name: a.Spec.ID, Run: a.ref.Run, Child: a.Spec.Spawn != nil, Type: a.kind, Model: a.model(), MaxTurns: a.Config.MaxTurns,
		Kit: a.kit, Authority: a.authority(), Tools: slices.Concat(caller.Tools(), a.worktreeTools(), []agents.Tool{a.agentTool()}),
		Env: a.env, Workspace: a.slot, Sandbox: a.slot.Sandbox(), Hidden: a.hidden(), Transcript: a.transcript, Mail: mailbox{a},
		Peers: mailbox{a}, Observe: a.tell, Learn: a.learn,
		Ask: func(ctx context.Context, q agents.Question) (agents.Answer, error) {
			return protocol.Ask.Call(ctx, a.Bus, protocol.AskRequest{Attempt: a.ref, Question: q})
		},
		Denied: func(decision agents.Decision) {
			deniedMu.Lock()
			defer deniedMu.Unlock()
			if decision.Suggest != "" {
				a.result.Denied = append(a.result.Denied, decision.Suggest)
			}
		},
	})
}

// runModel lets the task's agent work until it has finished.
func (a *attempt) runModel(ctx context.Context) (err error) {
	if err := a.inherit(ctx); err != nil {
		return err
	}
	agent := a.apart(a.agent())
	a.handOver(&agent)
	if agent.Inputs, err = a.restore(ctx); err != nil {
		return err
	}
	if a.resumes() {
		a.announceEdit(0)
	}
	run := func() (err error) {
		a.result.LastWords, err = a.runtime.Run(ctx, agent)
		return err
	}
	if a.kind.ReadOnly && a.keepsWork() {
		err = a.slot.Scratch(ctx, run) // the command's work lands, the reader's does not
	} else {
		err = run()
	}
	if dropErr := a.dropOwnFiles(context.WithoutCancel(ctx)); err == nil {
		err = dropErr
	}
	if errors.Is(err, agents.ErrTurnLimit) {
		return &setback{protocol.Failed, record.ReasonTurns, "it used all of its turns; `coppice resume` gives it as many again"}
	}
	if errors.Is(err, agents.ErrStuck) || errors.Is(err, agents.ErrHalted) {
		return &setback{protocol.Failed, record.ReasonModel, err.Error()}
	}
	if refusal, ok := errors.AsType[*agents.ModelError](err); ok {
		return &setback{protocol.Failed, record.ReasonModel, refusal.Error()}
	}
	if err != nil {
		return a.runnerSetback(err)
	}
	return a.sleepIfDue(ctx)
}

// hidden lists what the sandbox hides, which file tools must not show either.
func (a *attempt) hidden() []string {
	return slices.Concat(a.Pool.Hidden(), sandbox.Secrets(a.env), authority.Place{Env: a.env}.Expand(a.Config.Sandbox.Hidden))
}

func (a *attempt) model() string { return cmp.Or(a.Spec.Model, a.kind.Model, a.Config.Model) }

// restore gives a resumed agent its files back, and returns all it is to be told.
func (a *attempt) restore(ctx context.Context) ([]agents.Input, error) {
	inputs := []agents.Input{a.brief()}
	if len(a.Needs) > 0 {
		inputs = append(inputs, a.resultsInput())
	}
	if a.Spec.Judges != nil {
		more, err := a.reviewInputs(ctx)
		return append(inputs, more...), err
	}
	if len(a.Spec.Lessons) > 0 {
		inputs = append(inputs, agents.Input{ID: "lessons", Text: record.TellLessons("earlier firings of this job", a.Spec.Lessons)})
	}
	if a.State.Feedback.Text != "" && (a.resumes() || a.Spec.Flow.Document != "") {
		inputs = append(inputs, a.State.Feedback)
	}
	if a.kind.ReadOnly {
		return inputs, nil
	}
	if a.resumes() && !a.State.Work.IsZero() {
		conflicts, err := a.slot.Apply(ctx, a.State.Work)
		if err != nil {
			return nil, err
		}
		if len(conflicts) > 0 {
			inputs = append(inputs, agents.Input{
				ID:   fmt.Sprintf("conflicts-%d", a.ref.Attempt),
				Text: "Your work was merged onto the latest tip. These files hold conflicts for you to resolve:\n" + strings.Join(conflicts, "\n"),
			})
		}
	}
	return inputs, a.takeOver(ctx)
}

// brief has an id that follows its text, so that a corrected prompt reaches a resumed agent.
func (a *attempt) brief() agents.Input {
	text := a.Spec.Prompt
	if a.Spec.Briefing != "" {
		text += "\n\n" + a.Spec.Briefing
	}
	if a.Spec.Command != "" {
		text += "\n\nThis command has already been run in your worktree, and what it changed is part of your work:\n\n" + a.Spec.Command
	}
	if a.Spec.Check != "" {
		text += "\n\nWhen you finish, this check must pass in your worktree:\n\n" + a.Spec.Check
	}
	if a.Config.Gate != "" && !a.kind.ReadOnly && a.Spec.Flow.Role != record.Tester {
		text += "\n\nChanges land only if this gate passes:\n\n" + a.Config.Gate
	}
	if instructions := workflow.Instructions(a.Spec.Flow); instructions != "" {
		text += "\n\n" + instructions
	}
	return agents.Input{ID: "brief-" + shortHash(text), Text: text}
}
