package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// enqueue puts a task's work in line for the merge queue.
func (e *Engine) enqueue(t *task) {
	if e.setAside(t) { // a candidate that the user has mended on its branch
		return
	}
	t.Status, t.Reason, t.Detail = record.Queued, "", ""
	t.Unjudged, t.Mishaps, t.activity = true, 0, "waiting for the queue"
	e.changed(t)
	e.joinLine(t)
}

// submit hands a change to the merge queue once its state is on disk.
func (e *Engine) submit(t *task) {
	r := t.run
	submission := worktree.Submission{
		ID: t.ref().ChangeID(), Run: r.ID, Task: t.spec.ID,
		Change: t.Work, Message: t.Message, Target: r.Landing, Gate: r.gate(), MayHaveLanded: t.mayHaveLanded, ByModel: t.spec.ByModel(),
	}
	submission.Gate.Judge, submission.Gate.Labels = e.judgeOf(r), r.config.GateLabels
	if t.spec.Given != nil {
		submission.Author = t.spec.Given.Author
	}
	e.submitted[submission.ID] = t
	e.outbox = append(e.outbox, submission)
}

// submitOutbox submits in one call, so that changes which arrive together share a gate run.
func (e *Engine) submitOutbox() {
	waiting := slices.DeleteFunc(e.outbox, func(s worktree.Submission) bool {
		t := e.submitted[s.ID]
		if t.Halt != nil { // stopped in the same round; it must not reach the queue at all
			e.post(func() { e.withdrawn([]string{s.ID}) })
		}
		return t.Halt != nil
	})
	e.outbox = nil
	if len(waiting) > 0 {
		e.queue.Submit(waiting...)
	}
}

func (r *run) gate() worktree.Gate {
	gate := record.Settings{Config: r.config, Confine: r.confine}.Gate(r.env)
	if r.host != nil {
		return r.host.FitGate(gate, r.JobVariables())
	}
	return gate
}

func (e *Engine) decided(outcomes []worktree.Outcome) {
	for _, outcome := range outcomes {
		t := e.submitted[outcome.ID]
		if t == nil {
			continue
		}
		delete(e.submitted, outcome.ID)
		e.leaveLine(t)
		t.Clashed, t.mayHaveLanded, t.blocked, t.GateLog = false, false, false, outcome.Log
		e.judge(t, outcome)
	}
}

func (e *Engine) judge(t *task, outcome worktree.Outcome) {
	if t.Halt != nil && outcome.Verdict != worktree.Landed {
		e.finish(t, *t.Halt)
		return
	}
	switch outcome.Verdict {
	case worktree.Landed:
		e.landed(t, outcome.Commit)
	case worktree.Empty:
		e.finish(t, record.Ending{Status: record.Done, Detail: t.run.Landing.Branch + " already has this change"})
	case worktree.Conflicted:
		t.Clashed, t.Paths = true, slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Paths, outcome.Paths))))
		detail := strings.TrimSpace("it conflicts with " + t.run.Landing.Branch + " in " + listPaths(outcome.Paths) + "\n" + outcome.Detail)
		e.sendBack(t, record.Failure(record.ReasonConflict, detail), conflictFeedback(outcome.Paths))
	case worktree.GateFailed:
		e.sendBack(t, record.Failure(record.ReasonGate, "the gate failed:\n"+outcome.Detail), gateFeedback(t.run.config.Gate, outcome))
	case worktree.TargetRed:
		e.park(t, outcome)
	case worktree.SetupFailed:
		e.finish(t, record.Failure(record.ReasonSetup, outcome.Detail))
	case worktree.RemoteRefused:
		e.finish(t, record.Failure(record.ReasonRemote, outcome.Detail))
	case worktree.Broken:
		e.finish(t, record.Failure(record.ReasonSystem, outcome.Detail))
	}
}

func (e *Engine) landed(t *task, commit string) {
	r := t.run
	r.Landings++
	t.Commit, t.Order, t.Branch = commit, r.Landings, ""
	ending := record.Ending{Status: record.Landed}
	if r.HasOwnBranch() {
		ending.Status, t.Branch = record.Kept, r.Landing.Branch
	}
	e.finish(t, ending)
	for _, other := range e.active {
		if other.Landing == r.Landing {
			e.unpark(other)
		}
	}
}

// park holds a change that met a red target, since a later one may mend that.
func (e *Engine) park(t *task, outcome worktree.Outcome) {
	r := t.run
	t.Detail = r.Landing.Branch + " fails the gate by itself, so this change is not to blame:\n" + outcome.Detail
	r.parked = append(r.parked, t)
	e.show(t, "waiting for a change that mends "+r.Landing.Branch)
	e.notify(r, r.Landing.Branch+" fails the gate by itself; only a change that mends it can land")
	if t.spec.ByModel() && r.gate().Confine != nil {
		e.notify(r, "the gate ran in the sandbox; if it passes outside, it needs sandbox.domains, sandbox.writable or `gate_sandbox: false`")
	}
}

func (e *Engine) unpark(r *run) {
	for _, t := range r.parked {
		if t.Halt == nil {
			e.enqueue(t)
		}
	}
	r.parked = nil
}

// giveUpParked fails the parked changes when nothing else in the run can move.
func (e *Engine) giveUpParked(r *run) bool {
	if len(r.parked) == 0 {
		return false
	}
	parked := map[*task]bool{}
	for _, t := range r.parked {
		parked[t] = true
	}
	for _, t := range r.tasks {
		stuck := parked[t] || t.Status.Final() || len(t.waits) > 0 && !t.waitsForPerson() || t.Status == record.Pending && t.unmet > 0
		if awaitsChildren := t.Asleep && t.Wakeup == nil; len(t.Unreported) > 0 || !stuck && !awaitsChildren {
			return false
		}
	}
	for _, t := range r.parked {
		e.finish(t, record.Failure(record.ReasonGate, t.Detail))
	}
	r.parked = nil
	return true
}

// unattendedPatience outlasts another git's lock, but does not wait for a person.
const unattendedPatience = 5 * time.Second

func (e *Engine) block(t *task, why string) {
	t.blocked = true
	e.show(t, protocol.BlockedActivity+why)
	if t.run.Unattended {
		e.after(unattendedPatience, func() {
			if t.blocked {
				e.halt([]*task{t}, record.Failure(record.ReasonSystem, "its landing is blocked, and nobody can be asked: "+why))
			}
		})
	}
}

// progressed passes the queue's news on to the tasks and runs concerned.
func (e *Engine) progressed(p worktree.Progress) {
	runs := map[*run]bool{}
	for _, id := range p.IDs {
		t := e.submitted[id]
		if t == nil {
			continue
		}
		runs[t.run] = true
		switch p.Kind {
		case worktree.GateStarted:
			e.show(t, fmt.Sprintf("in the gate, in a stack of %d", len(p.IDs)))
		case worktree.Blocked:
			e.block(t, p.Text)
		case worktree.GateRed, worktree.Unblocked:
			t.blocked = false
			e.show(t, "waiting for the queue")
		}
	}
	for r := range runs {
		e.noteGate(r, p)
		switch p.Kind {
		case worktree.GateStarted:
			r.GateRuns++
		case worktree.Blocked:
			e.notify(r, "landing waits: "+p.Text)
			e.wantPerson(protocol.PersonWanted{Run: r.ID, Blocked: p.Text})
		case worktree.Flaked, worktree.Note:
			e.notify(r, p.Text)
		}
	}
}
