package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// maker returns the mailbox of the agent or session that made the task, or "".
func (t *task) maker() record.Address {
	switch parent := t.parent(); {
	case parent != nil:
		return parent.ref().Address()
	case t.spec.Author != nil:
		return t.spec.Author.Address
	}
	return ""
}

// audience returns who is to be told by mail that the task has ended.
func (t *task) audience() []record.Address {
	to := slices.Clone(t.Notify)
	if parent := t.parent(); parent != nil {
		if (t.spec.Spawn.Background || t.Revived) && !t.Dismissed && parent.Halt == nil && !parent.Status.Final() {
			to = append(to, parent.ref().Address())
		}
	} else if t.maker() != "" && (t.Revived || !t.spec.Author.Waits) {
		to = append(to, t.maker())
	}
	return to
}

// report mails a task's ending. The debt is stored with the ending and cleared
// only afterwards, and the message's id makes a repeat harmless.
func (e *Engine) report(t *task) {
	if len(t.Unreported) == 0 {
		e.rouse(t)
		return
	}
	m := t.lastWord()
	t.run.announcing++
	e.deliver(t.Unreported, m.ID, m, func() {
		t.run.announcing--
		t.Unreported = nil
		e.changed(t)
		e.rouse(t)
		if parent := t.parent(); parent != nil {
			e.rouse(parent)
		}
	})
}

// lastWord is the mail that tells of the task's ending. Its ID is that of the ending.
func (t *task) lastWord() record.Message {
	return record.Message{
		ID:   fmt.Sprintf("ending %s %d", t.ref().Key(), t.Ended.UnixNano()),
		From: t.party(), Urge: record.Wakes, Landed: t.Commit != "", Summary: "ended: " + string(t.Status),
		Note: "Its task has ended: " + t.Fate(), Text: strings.TrimSpace(t.Result + "\n\n" + t.Detail),
	}
}

// reportRun has a session mailed the ending of a run's first task, now or when that comes.
func (e *Engine) reportRun(ctx context.Context, request protocol.ReportRequest) (none protocol.None, _ error) {
	promised, err := ask(e, func() (bool, error) {
		t := e.active[request.Run].task(0)
		if t == nil || t.Status.Final() {
			return false, nil
		}
		if !slices.Contains(t.Notify, request.Address) {
			t.Notify = append(t.Notify, request.Address)
			e.changed(t)
		}
		return true, nil
	})
	if promised || err != nil {
		return none, err
	}
	m, err := look(ctx, e, request.Run, func(r *run) (m record.Message) {
		if t := r.task(0); t != nil {
			m = t.lastWord()
		}
		return m
	})
	if m.ID == "" {
		return none, err
	}
	return none, e.mail.Deliver(ctx, request.Address, m.ID, m)
}

func (e *Engine) deliver(to []record.Address, id string, m record.Message, then func()) {
	e.background(func() func() {
		for _, address := range to {
			err := e.mail.Deliver(e.ctx, address, id, m)
			if _, nobody := errors.AsType[messaging.Refusal](err); err != nil && !nobody {
				e.abort(err)
			}
		}
		return then
	})
}

// maxResults keeps a task that needs a large group from drowning in it.
const maxResults = 50

// results returns how the tasks that t needs ended, and how many more there are.
func (t *task) results() (results []protocol.NeedResult, more int) {
	for _, name := range t.spec.Needs {
		needed := t.run.named[name]
		if len(needed) == 1 && needed[0].serves() { // a winner that saw the tests would bend to the bad ones
			continue
		}
		fit := min(len(needed), maxResults-len(results))
		for _, need := range needed[:fit] {
			results = append(results, protocol.NeedResult{ID: need.spec.ID, Fate: need.Fate(), Result: need.resultWithFindings()})
		}
		more += len(needed) - fit
	}
	return results, more
}

// awaited reports whether a task or an author will be given the task's result.
func (t *task) awaited() bool {
	return t.spec.Author != nil || slices.ContainsFunc(t.names(), func(name string) bool { return len(t.run.dependents[name]) > 0 })
}
