package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"coppice/agents"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

var errTimeout = errors.New("the task's time was up")

// attempt is one lease on a task, from taking a slot to pinning what is left in it.
type attempt struct {
	*Worker
	protocol.Lease
	ref    record.AttemptRef
	cancel context.CancelCauseFunc

	supplies authority.Supplies
	// env has the keys, which slotEnv may lack.
	env, slotEnv []string
	repo         *repository.Repo
	kit          *agents.Kit
	kind         agents.Type
	runner       *agents.Runner // nil for the built-in loop
	transcript   *transcript
	result       protocol.Result

	editing editing

	// In a cluster, life is the worker's, and target is the orchestrator's name for Landing.
	life   context.Context
	target worktree.Target
	saved  saved

	// slotUse keeps snapshots apart from moving and releasing the slot.
	slotUse sync.Mutex
	slot    *worktree.Slot
}

// setback is an error that is the task's own, and not the machine's.
type setback struct {
	outcome protocol.Outcome
	reason  record.Reason
	detail  string
}

func (s *setback) Error() string { return s.detail }

func (a *attempt) run(ctx context.Context) protocol.Result {
	variables := append([]string{
		"COPPICE_RUN=" + a.ref.Run, "COPPICE_TASK=" + a.Spec.ID, "COPPICE_AGENT=" + a.Spec.ID, "COPPICE_ITEM=" + a.Spec.Item,
	}, a.Spec.Flow.Inputs...)
	if len(a.Needs) > 0 {
		variables = append(variables, "COPPICE_RESULTS="+a.results())
	}
	a.env, a.slotEnv = slices.Concat(a.supplies.Env, variables), slices.Concat(a.supplies.CommandEnv, variables)
	a.repo, a.result.Attempt = a.Repo.WithEnv(a.slotEnv), a.ref
	err := a.prepare(ctx)
	if err == nil {
		err = a.work(ctx)
	}
	a.conclude(ctx, err)
	if a.slot != nil {
		a.release(context.WithoutCancel(ctx))
	}
	return a.result
}

func (a *attempt) prepare(ctx context.Context) (err error) {
	if a.Spec.ByModel() {
		if err := a.equip(a.supplies.Kit); err != nil {
			return &setback{protocol.Failed, record.ReasonModel, err.Error()}
		}
	}
	if err := a.chooseRunner(); err != nil {
		return err
	}
	if a.transcript, err = a.openTranscript(ctx); err != nil {
		return err
	}
	start, err := a.startingPoint(ctx)
	if err != nil {
		return err
	}
	log := a.newCommandLog(ctx, "")
	defer log.Close()
	lease := worktree.Lease{
		Commit: start, Target: a.Landing, Subject: a.Spec.Subject, Env: a.slotEnv, Log: log, Waiting: a.tell,
		Setup:    worktree.Setup{Command: a.Config.Setup, Inputs: a.Config.SetupInputs},
		Strategy: worktree.Strategy(a.Config.Worktrees.Strategy), Paths: a.Spec.Paths, ReadOnly: !a.keepsWork() && !a.isTrial(), Apart: a.Spec.Flow.Role != "",
	}
	if len(lease.Paths) == 0 {
		lease.Paths = a.kind.Paths
	}
	if a.Spec.ByModel() {
		lease.Confine, lease.TrustsFiles = a.Confine, a.Spec.Command != "" && a.Spec.Author == nil && !a.resumes()
	}
	if a.keepsWork() {
		lease.Pin = a.pin()
	}
	a.suitRunner(&lease)
	slot, err := a.Pool.Acquire(ctx, lease)
	if err != nil {
		return err
	}
	a.slotUse.Lock()
	a.slot = slot
	a.slotUse.Unlock()
	a.notify(protocol.ActivityNotice{Dir: slot.Dir(), Text: "working"})
	return nil
}

func (a *attempt) keepsWork() bool { return !a.isTrial() && (!a.kind.ReadOnly || a.Spec.Command != "") }

// resumes reports whether a model has worked on the task, and so gets its files back.
func (a *attempt) resumes() bool { return a.State.Underway > 0 || len(a.State.Earlier) > 0 }

func (a *attempt) startingPoint(ctx context.Context) (string, error) {
	switch {
	case a.isTrial() && !a.Contest.Candidate.IsZero(): // so that setup sees what the candidate changed
		return a.Contest.Candidate.Commit, nil
	case a.Spec.Spawn != nil && a.Spec.Spawn.Snapshot != "":
		return a.Spec.Spawn.Snapshot, nil
	case a.resumes() && a.State.Interrupted && !a.State.Work.IsZero():
		return a.State.Work.Base, nil
	}
	tip, err := a.repo.Tip(ctx, a.Landing)
	if err != nil {
		return "", fmt.Errorf("find the tip of %s: %w", a.Landing.Branch, err)
	}
	return tip, nil
}

func (a *attempt) work(ctx context.Context) (err error) {
	if a.isTrial() {
		return a.runTrial(ctx)
	}
	if a.Spec.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.Spec.Timeout, errTimeout)
		defer func() {
			if err != nil && errors.Is(context.Cause(ctx), errTimeout) {
				err = &setback{protocol.Failed, record.ReasonTimeout, fmt.Sprintf("it ran for longer than its timeout of %s", a.Spec.Timeout)}
			}
			cancel()
		}()
	}
	if a.Spec.Command != "" && !a.resumes() {
		output, err := a.shell(ctx, a.slot, a.Spec.Command, setback{protocol.Failed, record.ReasonCommand, "the command"})
		if err != nil {
			return err
		}
		if a.Awaited {
			a.result.LastWords = strings.TrimSpace(output)
		}
	}
	if a.Spec.Prompt != "" {
		if err := a.runModel(ctx); err != nil || !a.keepsWork() {
			return err
		}
	}
	if err := a.check(ctx); err != nil {
		return err
	}
	a.result.Message, err = a.slot.Review(ctx, a.Spec.Message)
	return err
}

// checker runs the task's check, which like the gate runs what a model wrote.
func (a *attempt) checker() proc.Launcher {
	if box := a.slot.Sandbox(); box != nil && a.Config.GateSandbox {
		return box
	}
	return a.slot
}

// conclude turns the error that ended the attempt into its outcome.
func (a *attempt) conclude(ctx context.Context, err error) {
	ending := &setback{outcome: protocol.Finished}
	if own, ok := errors.AsType[*setback](err); ctx.Err() != nil {
		ending = &setback{outcome: protocol.Cancelled}
	} else if ok {
		ending = own
	} else if setup, ok := errors.AsType[*worktree.SetupError](err); ok {
		ending = &setback{protocol.Failed, record.ReasonSetup, setup.Error()}
	} else if rejection, ok := errors.AsType[*worktree.Rejection](err); ok {
		ending = &setback{protocol.Rejected, record.ReasonConflict, rejection.Error()}
		if rejection.Hook {
			ending.reason = record.ReasonHook
		}
	} else if err != nil {
		ending = &setback{outcome: protocol.Mishap, detail: err.Error()}
	}
	a.result.Outcome, a.result.Reason, a.result.Detail = ending.outcome, ending.reason, strings.TrimSpace(ending.detail)
	if a.transcript != nil {
		a.result.Usage = new(a.transcript.usage())
	}
}

func (a *attempt) release(ctx context.Context) {
	a.slotUse.Lock()
	defer a.slotUse.Unlock()
	slot := a.slot
	a.slot = nil
	if !a.keepsWork() {
		if err := slot.Discard(ctx); err != nil {
			a.Log.Printf("attempt %s: %v", a.ref.ChangeID(), err)
		}
		return
	}
	work, err := slot.Release(ctx)
	if err != nil {
		a.result.Outcome, a.result.Reason, a.result.Detail, a.result.Unpinned = protocol.Failed, record.ReasonSystem, err.Error(), true
		return
	}
	a.result.Work = work
	if !work.IsZero() {
		if a.result.Paths, err = a.repo.ChangedPaths(ctx, work); err != nil { // protected ones might be among them
			a.result.Outcome, a.result.Detail = protocol.Mishap, err.Error()
		}
	}
}

func (a *attempt) tell(activity string) { a.notify(protocol.ActivityNotice{Text: activity}) }

func (a *attempt) notify(notice protocol.ActivityNotice) {
	notice.Attempt = a.ref
	_ = protocol.Activity.Publish(a.Bus, notice) // the result repeats what matters
}
