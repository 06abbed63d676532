package engine

import (
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// alarms holds the tasks that wait for a time. One timer serves them all.
type alarms struct {
	tasks map[*task]bool
	timer *time.Timer
	next  time.Time
}

// SetWakeup implements post.Agents.
func (e *Engine) SetWakeup(ref record.TaskRef, wakeup *record.Wakeup) error {
	_, err := ask(e, func() (protocol.None, error) {
		t := e.activeTask(ref)
		if t == nil || !t.run.running[t] {
			return protocol.None{}, errOldAttempt
		}
		t.Wakeup = wakeup
		e.changed(t)
		return protocol.None{}, nil
	})
	return err
}

// maySleep tells a worker whose model has finished whether there is more to come.
func (e *Engine) maySleep(ref record.AttemptRef) (bool, error) {
	t := e.leased(ref)
	if t == nil {
		return false, errOldAttempt
	}
	return e.goesOn(t), nil
}

func (e *Engine) goesOn(t *task) bool {
	return t.hasModel() && (t.Wakeup != nil || t.awaitsChildren() || e.hasNews(t, record.Wakes))
}

func (t *task) awaitsChildren() bool {
	return slices.ContainsFunc(t.children, func(child *task) bool { return !child.Status.Final() || len(child.Unreported) > 0 })
}

// hasNews reports unread mail that has not yet set the agent to work.
func (e *Engine) hasNews(t *task, urge record.Urge) bool {
	return e.mail.Urging(t.ref().Address(), urge) > t.Woken
}

// heed keeps the mail so far from setting the agent to work again.
func (e *Engine) heed(t *task) {
	t.Woken = max(t.Woken, e.mail.Urging(t.ref().Address(), record.Wakes))
}

// sleep leaves an agent as data alone: its work is pinned, and it has no place and no turn.
func (e *Engine) sleep(t *task) {
	e.leaveLine(t)
	t.Status, t.Asleep, t.Clashed, t.Mishaps = record.Waiting, true, false, 0
	e.changed(t)
	e.watchWakeup(t)
	e.rouse(t)
}

func (t *task) sleepsFor() string {
	if t.Wakeup == nil {
		return "asleep until its agents report"
	}
	text := "asleep until " + t.Wakeup.At.Local().Format(time.DateTime)
	if t.Wakeup.Reason != "" {
		text += ": " + record.Subject(t.Wakeup.Reason)
	}
	return text
}

// rouse sets a sleeping or finished agent to work, if there is a reason to.
func (e *Engine) rouse(t *task) {
	switch {
	case t.run.repo == nil || t.Halt != nil || len(t.Unreported) > 0: // whatever ends that comes here again
	case t.Asleep && (e.hasNews(t, record.Wakes) || t.Wakeup == nil && !t.awaitsChildren()):
		t.Asleep, t.Wakeup = false, nil
		e.setToWork(t)
	case t.revivable() && e.hasNews(t, record.Revives):
		e.revive(t)
	}
}

func (e *Engine) setToWork(t *task) {
	e.heed(t)
	t.Status, t.activity = record.Pending, "woken"
	e.changed(t)
	e.admit(t)
}

// watchWakeup has the wakeup of an agent that sleeps, or idles in its slot, mailed when it is due.
func (e *Engine) watchWakeup(t *task) {
	if t.Wakeup == nil || !t.Asleep && !t.idle {
		return
	}
	e.alarms.tasks[t] = true
	wait := t.Wakeup.NextLook()
	if at := time.Now().Add(wait); e.alarms.next.IsZero() || at.Before(e.alarms.next) {
		if e.alarms.timer != nil {
			e.alarms.timer.Stop()
		}
		e.alarms.next, e.alarms.timer = at, time.AfterFunc(wait, func() { e.post(e.ring) })
	}
}

func (e *Engine) ring() {
	watched := e.alarms.tasks
	e.alarms.tasks, e.alarms.next = make(map[*task]bool, len(watched)), time.Time{}
	for t := range watched {
		if t.Wakeup != nil && (t.Asleep || t.idle) && t.Wakeup.NextLook() <= 0 {
			e.sendWakeup(t)
		} else {
			e.watchWakeup(t)
		}
	}
}

// sendWakeup forgets the wakeup only once it is mailed, so a crash cannot lose it.
func (e *Engine) sendWakeup(t *task) {
	if t.run.repo == nil {
		e.wakeUnattended(t)
		return
	}
	wakeup := t.Wakeup
	e.deliver([]record.Address{t.ref().Address()}, wakeup.Key(), wakeup.Message(), func() {
		if t.Wakeup == wakeup && !t.Status.Final() {
			t.Wakeup = nil
			e.changed(t)
			e.rouse(t)
		}
	})
}

// resting reports whether nothing in the run moves until a sleeper wakes, so that it needs no process until then.
func (r *run) resting() bool {
	return r.unfinished > 0 && r.announcing == 0 && !slices.ContainsFunc(r.tasks, func(t *task) bool {
		waits := t.Asleep || t.Status == record.Pending && t.unmet > 0
		return !t.Status.Final() && (!waits || t.Halt != nil)
	})
}

// RestingRuns counts the active runs that are resting.
func (e *Engine) RestingRuns() (int, error) {
	return ask(e, func() (count int, _ error) {
		for _, r := range e.active {
			if r.resting() {
				count++
			}
		}
		return count, nil
	})
}
