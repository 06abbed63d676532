package engine

import (
	"context"
	"errors"
	"fmt"

	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// recoverAll is recover, with what a cluster adds to it.
func (e *Engine) recoverAll() error {
	if e.fleet == nil {
		return e.recover()
	}
	for _, step := range []func() error{e.takeOverBranches, e.recover, e.takeOverWork} {
		if err := step(); err != nil {
			return err
		}
	}
	var env []string
	if len(e.active) > 0 {
		env = e.fleet.Env()
	}
	e.post(func() { e.rejoinFleet(env) })
	return nil
}

// rejoinFleet gives workers the leases that they had under the last orchestrator. Their
// runs cannot lie dormant, since results may come at any moment.
func (e *Engine) rejoinFleet(env []string) {
	for _, r := range e.active {
		for _, t := range r.tasks {
			if t.Status == record.Running && t.Worker != "" {
				m := e.fleet.member(t.Worker)
				m.tasks[t], r.running[t], t.claimed, t.activity = true, true, true, "working"
				t.seat.on, t.seat.held = m, true
				e.countBusy(m, 1)
			}
		}
		if len(r.running) > 0 && r.repo == nil {
			e.wakeRun(r, env)
			r.borrowedEnv = true
		}
	}
	e.after(beat, e.keepTime)
}

// takeOverBranches comes before the runs are recovered. What fails here is tried again, and reported, when its run needs it.
func (e *Engine) takeOverBranches() error {
	replicas, err := e.replicas(e.ctx)
	for run, own := range replicas {
		_ = e.restoreBranches(e.ctx, run, own)
	}
	return err
}

// catchUp learns what a predecessor in another clone has landed, and makes the run's own branch again if that held nothing yet.
// Where either fails, the queue says what is wrong before it lands anything.
func (e *Engine) catchUp(r *run, h record.History, fetched map[worktree.Target]bool) {
	if e.fleet == nil {
		return
	}
	target := groundOf(r.Run, r.config).target
	if !fetched[target] {
		fetched[target] = true
		_ = e.repo.Fetch(e.ctx, target)
	}
	if target.Branch = r.Landing.Branch; r.PullRequest != "" && e.lacks(r.Origin) { // the run goes on from the pull request's branch
		_ = e.repo.Fetch(e.ctx, target)
	}
	if _, err := e.repo.Tip(e.ctx, r.Landing); err != nil && r.HasOwnBranch() && r.Landings == 0 {
		_ = e.repo.IncludeInBranch(e.ctx, r.Landing.Branch, r.Origin)
	}
	if err := e.checkLanded(h); err != nil && e.ctx.Err() == nil {
		e.markHalted(r.tasks, record.Failure(record.ReasonSystem, err.Error()))
	}
}

// takeOverWork takes in the unfinished work that another orchestrator had. It comes before the loop starts.
func (e *Engine) takeOverWork() error {
	blobs, err := courier.Bundles.List(e.ctx, e.bus)
	if err != nil {
		return err
	}
	for _, blob := range blobs {
		if p, ok := protocol.ParcelOf(blob.Name); ok && !blob.Unfinished && !e.hasEnded(p.Attempt.TaskRef) {
			e.takeOverParcel(e.activeTask(p.Attempt.TaskRef), p)
		}
	}
	for _, r := range e.active {
		for _, t := range r.tasks {
			if t.Status.Final() || r.foundLanded[t.ref().ChangeID()] != "" {
				continue
			}
			if err := e.checkWork(e.ctx, t.Work); err != nil && e.ctx.Err() == nil {
				e.doWithout(t, err)
			}
		}
	}
	e.sweepBundles(blobs)
	return e.ctx.Err()
}

func (e *Engine) takeOverParcel(t *task, p protocol.Parcel) {
	t.seat.bundles = append(t.seat.bundles, p.Bundle())
	var err error
	if e.lacks(p.Work.Commit) {
		err = e.takeIn(e.ctx, e.repo, p, t.run.Landing)
	}
	if err == nil {
		err = e.repo.Pin(e.ctx, handedPin(p), p.Work.Commit)
	}
	if err != nil && p.Work == t.Work {
		e.notify(t.run, "the work of "+t.spec.ID+" could not be taken over: "+err.Error())
	}
}

// checkWork says what this clone lacks of work that another may have made.
func (e *Engine) checkWork(ctx context.Context, work worktree.Change) error {
	switch {
	case e.fleet == nil || work.IsZero():
		return nil
	case e.lacks(work.Commit):
		return errors.New("it is only in the clone of an earlier orchestrator")
	}
	return e.repo.CheckLFS(ctx, work)
}

// checkUnlanded returns, by task, what checkWork says of a run that is to go on.
func (e *Engine) checkUnlanded(ctx context.Context, h record.History) map[int]error {
	lacking := map[int]error{}
	for task, state := range h.States {
		if state.Status.Good() || state.Commit != "" {
			continue
		}
		if err := e.checkWork(ctx, state.Work); err != nil {
			lacking[task] = err
		}
	}
	return lacking
}

// workIsGone is for an agent that a person resumes all the same, and that would otherwise take itself for finished.
const workIsGone = "Your earlier changes, and those of any command that came with your task, did not reach this machine and have not landed. " +
	"Look at what your worktree holds, write them again where they are missing, and finish again."

// doWithout deals with a task whose work is not all here. A model's transcript tells of
// files that it would not find, so only a command can start again.
func (e *Engine) doWithout(t *task, why error) {
	detail := fmt.Sprintf("its work, commit %s, cannot be used: %v", t.Work.Commit, why)
	t.Work, t.Unjudged, t.InReview = worktree.Change{}, false, 0
	if t.spec.ByModel() || t.spec.Given != nil {
		t.Halt, t.Feedback = new(record.Failure(record.ReasonSystem, detail)), t.feedback(record.ReasonSystem, workIsGone)
	} else if t.Status != record.Running {
		t.Status = record.Pending
		e.notify(t.run, t.spec.ID+" starts again: "+detail)
	}
	e.changed(t)
}
