package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// remotePins keeps a worker's pins apart from those of an orchestrator in the same clone.
const remotePins = "on-worker/"

func (a *attempt) pin() string {
	if a.remote() {
		return remotePins + a.ref.Pin()
	}
	return a.ref.Pin()
}

// carryOut runs a granted attempt under own, which a Stop order ends, and reports it under ctx.
func (w *Worker) carryOut(ctx, own context.Context, grant protocol.Grant) {
	own, cancel := context.WithCancelCause(own)
	a := &attempt{Worker: w, Lease: grant.Lease, ref: grant.Attempt, cancel: cancel, life: ctx, target: grant.Lease.Landing}
	w.mu.Lock()
	w.attempts[a.ref] = a
	w.mu.Unlock()
	defer w.forget(a)

	result := a.runGranted(own, grant.Variables)
	if result.Outcome == protocol.Cancelled { // unless the task was stopped, another worker carries it on
		result.Outcome, result.Detail = protocol.Mishap, "it was interrupted on the worker "+w.member.Name
	}
	if ctx.Err() == nil {
		w.finish(ctx, result, a.uploads(), a.Spec.ID)
	}
}

func (a *attempt) runGranted(ctx context.Context, variables []string) protocol.Result {
	if machine := a.member.Machine; machine == nil {
		a.supplies = a.Supplies(a.ref.Run)
	} else {
		a.Log.Printf("%s/%s: starting", a.ref.Run, a.Spec.ID)
		machine.Fit(&a.Lease)
		var leave func()
		a.supplies, leave = a.member.guests.enter(a.ref.Run, machine.Supplies(a.Config, machine.Place.Env, variables))
		defer leave()
	}
	if err := a.mayServe(); err != nil {
		return protocol.Result{Attempt: a.ref, Outcome: protocol.Declined, Detail: err.Error()}
	}
	if a.remote() {
		a.Landing = repository.Mirror(a.target)
		if err := a.obtainInputs(ctx); err != nil {
			return protocol.Result{Attempt: a.ref, Outcome: protocol.Mishap, Detail: err.Error()}
		}
	}
	return a.run(ctx)
}

// mayServe says what this machine lacks for the agent of a run from another clone.
func (a *attempt) mayServe() error {
	if a.Spec.Prompt == "" || !a.Guest {
		return nil
	}
	if err := a.equip(a.supplies.Kit); err != nil {
		return err
	}
	runner, err := a.kit.Runners().Find(a.runnerName())
	switch {
	case err != nil:
		return err
	case runner != nil:
		_, err = runner.Locate(a.supplies.Env)
		return err
	}
	return a.kit.Models().CheckKey(a.model(), a.supplies.Env)
}

// finish reports a result, and on a remote worker lets go of the work once the orchestrator has it.
func (w *Worker) finish(ctx context.Context, result protocol.Result, upload bool, name string) {
	ref := result.Attempt
	err := w.ship(ctx, protocol.Parcel{Attempt: ref, Work: result.Work}, upload, func(p protocol.Parcel) error {
		result.Upload = p.Upload
		_, err := protocol.Finish.Call(ctx, w.Bus, result)
		return err
	})
	_, refused := errors.AsType[messaging.Refusal](err)
	switch {
	case ctx.Err() != nil && err != nil: // it stays pinned, for the next start
		return
	case err != nil && !refused:
		if !w.strand(ctx, result, name, err) {
			return
		}
	case !w.remote():
	case refused:
		w.Log.Printf("%s/%s: %v", ref.Run, name, err)
	default:
		w.Log.Printf("%s/%s: %s", ref.Run, name, describe(result))
	}
	if w.remote() {
		w.unpin(ctx, ref)
	}
}

func describe(result protocol.Result) string {
	if result.Outcome == protocol.Finished {
		return "finished"
	}
	if result.Outcome == protocol.Asleep {
		return "asleep"
	}
	line, _, _ := strings.Cut(result.Detail, "\n")
	return line
}

// strand fails a task whose work cannot be delivered, and reports whether that is on a branch here.
func (w *Worker) strand(ctx context.Context, result protocol.Result, name string, cause error) (kept bool) {
	ref, detail := result.Attempt, fmt.Sprintf("its result could not be delivered: %v", cause)
	if !result.Work.IsZero() {
		branch, err := w.Repo.Keep(ctx, ref.Run, name, result.Work.Commit, "")
		if kept = err == nil; !kept {
			branch = result.Work.Commit
		}
		detail += fmt.Sprintf("\nits work is %s in the clone of the worker %s", branch, w.member.Name)
	}
	w.Log.Printf("%s/%s: %s", ref.Run, name, detail)
	_, _ = protocol.Finish.Call(ctx, w.Bus, protocol.Result{ // failing that, the next poll ends the lease
		Attempt: ref, Outcome: protocol.Failed, Reason: record.ReasonSystem, Detail: detail, Unpinned: true, Usage: result.Usage,
	})
	return kept
}

func (w *Worker) unpin(ctx context.Context, ref record.AttemptRef) {
	own := remotePins + ref.Pin()
	if err := w.Repo.Unpin(context.WithoutCancel(ctx), []string{own, own + "-handed"}); err != nil {
		w.Log.Printf("attempt %s: %v", ref.ChangeID(), err)
	}
}

// deliverLeftovers sends in what the last worker in this clone left. If that one's lease
// still stands, the task carries on from this work; if not, the work is put on a branch.
func (w *Worker) deliverLeftovers(ctx context.Context, pins map[string]worktree.Change) {
	for name, work := range pins {
		var ref record.AttemptRef
		if _, err := fmt.Sscanf(strings.ReplaceAll(strings.TrimPrefix(name, remotePins), "/", " "), "%s %d %d", &ref.Run, &ref.Task, &ref.Attempt); err != nil {
			continue
		}
		if _, whole := pins[remotePins+ref.Pin()]; name == remotePins+ref.Pin() {
			result := protocol.Result{Attempt: ref, Outcome: protocol.Mishap, Detail: "its worker ended while it ran", Work: work}
			w.member.countLeftovers(1)
			w.hold(ctx, "left-"+ref.ChangeID(), func(context.Context) {
				defer w.member.countLeftovers(-1)
				w.finish(ctx, result, true, fmt.Sprint("task-", ref.Task+1))
			})
		} else if !whole {
			w.unpin(ctx, ref)
		}
	}
}
