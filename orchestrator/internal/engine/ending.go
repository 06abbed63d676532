package engine

import (
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/record"
)

// finish ends a task. Work that did not land first gets a branch, so a task
// that is seen to have ended can always say where its work is.
func (e *Engine) finish(t *task, ending record.Ending) {
	if t.closing || t.Status.Final() {
		return
	}
	e.leaveLine(t)
	if !ending.Status.Good() { // one that succeeds has outlasted its children, but for any that mail has revived
		t.Halt = &ending
		e.halt(t.children, record.Ending{Status: record.Stopped, Detail: "its parent ended"})
	}
	if ending.Status == record.Stopped {
		e.halt(t.helpers(), ending)
	}
	switch {
	case ending.Status.Good() && !t.serves() || t.Work.IsZero() || t.spec.Given != nil && t.spec.Spawn != nil:
		e.settle(t, ending)
	case t.spec.Given != nil && t.spec.Given.Branch != "":
		t.Branch = t.spec.Given.Branch
		e.settle(t, ending)
	default:
		e.keepWork(t, ending)
	}
}

func (e *Engine) keepWork(t *task, ending record.Ending) {
	t.closing, t.Halt = true, &ending // a crash must not undo the decision
	e.changed(t)
	repo, ground, id, commit, previous := t.run.repo, groundOf(t.run.Run, t.run.config), t.spec.ID, t.Work.Commit, t.KeptCommit
	e.background(func() func() {
		branch, err := e.keep(e.ctx, repo, ground, id, commit, previous)
		return func() {
			if err != nil {
				ending.Detail = strings.TrimSpace(ending.Detail + "\nits work is pinned as commit " + commit + ", but has no branch: " + err.Error())
			} else {
				t.Branch, t.KeptOn, t.KeptCommit = branch, branch, commit
			}
			e.settle(t, ending)
		}
	})
}

func (e *Engine) settle(t *task, ending record.Ending) {
	t.Status, t.Reason, t.Detail, t.Ended = ending.Status, ending.Reason, ending.Detail, time.Now()
	t.Halt, t.closing, t.Clashed, t.activity = nil, false, false, ""
	if !t.serves() { // a candidate's go with its change, if it wins
		t.Paths = nil
	}
	if ending.Status.Good() {
		t.Feedback.Text = ""
	} else {
		e.heed(t) // a limit that ended it is not undone by mail that it had already
	}
	if ending.Status == record.Done {
		t.Branch = ""
	}
	t.run.unfinished--
	e.changed(t)
	e.clearBundles(t)
	e.announceEnding(t)
	t.recallLanding()
	t.Unreported, t.Notify, t.Asleep = t.audience(), nil, false
	e.releaseDependents(t)
	for _, waiter := range t.whenEnded {
		waiter()
	}
	t.whenEnded = nil
	e.report(t)
}

func (e *Engine) announceEnding(t *task) {
	fields := map[string]string{"task": t.spec.ID, "branch": t.Branch}
	switch t.Status {
	case record.Landed, record.Kept:
		if fields["commit"] = t.Commit; !t.serves() {
			e.announce(t.run, "ChangeLanded", fields)
		}
	case record.Failed:
		fields["reason"], fields["detail"] = string(t.Reason), t.Detail
		e.announce(t.run, "ChangeFailed", fields)
	}
}

// halt ends tasks early, wherever they are. A change that is landing at this
// very moment still lands, and says so; no other lands afterwards.
func (e *Engine) halt(tasks []*task, ending record.Ending) {
	// All are marked first, so that none is skipped for needing another.
	halted := e.markHalted(tasks, ending)
	var inQueue []string
	for _, t := range halted {
		ref := t.ref()
		switch {
		case t.run.repo == nil: // waking the run carries the order out
		case e.submitted[ref.ChangeID()] != nil:
			inQueue = append(inQueue, ref.ChangeID())
		case t.run.running[t] && t.claimed:
			e.show(t, "stopping")
			e.cancel(t)
		default:
			e.endLease(t)
			e.finish(t, *t.Halt)
		}
	}
	if len(inQueue) > 0 {
		e.background(func() func() {
			ids := e.queue.Withdraw(inQueue...)
			return func() { e.withdrawn(ids) }
		})
	}
}

func (e *Engine) markHalted(tasks []*task, ending record.Ending) (halted []*task) {
	for _, t := range tasks {
		if t.Halt == nil && !t.Status.Final() {
			t.Halt = &ending
			t.run.parked = slices.DeleteFunc(t.run.parked, func(parked *task) bool { return parked == t })
			e.changed(t)
			halted = append(halted, t)
		}
	}
	return halted
}

// withdrawn ends halted tasks whose changes have left the queue unlanded.
func (e *Engine) withdrawn(ids []string) {
	for _, id := range ids {
		if t := e.submitted[id]; t != nil {
			delete(e.submitted, id)
			e.finish(t, *t.Halt)
		}
	}
}

func (e *Engine) stopRun(r *run, detail string) {
	if r.unfinished > 0 {
		r.Stopping = true
		e.touch(r)
		e.halt(r.tasks, record.Ending{Status: record.Stopped, Detail: detail})
	}
}

// withDescendants returns t, its children, and theirs.
func (t *task) withDescendants() []*task {
	family := []*task{t}
	for _, child := range t.children {
		family = append(family, child.withDescendants()...)
	}
	return family
}
