package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// demand is what a task asks of a worker. Tasks that ask the same wait together, and hold up no others.
type demand struct {
	labels, model, kind, runner string
}

func (t *task) demand() demand {
	d := demand{labels: strings.Join(t.spec.Labels, ", ")}
	if t.hasModel() {
		d.model, d.kind, d.runner = t.spec.Model, cmp.Or(t.spec.Type, "any"), t.spec.Runner
	}
	return d
}

// waitlist holds a run's ready tasks of one demand, oldest first.
type waitlist struct {
	entries []waitlisted
	// declined says, by worker, why it cannot serve the demand.
	declined map[string]string
	// why is what the first shown entries have been said to wait for.
	why   string
	shown int
}

type waitlisted struct {
	*task
	order int
}

func (r *run) waitlistOf(t *task) *waitlist {
	if r.waitlists == nil {
		r.waitlists = map[demand]*waitlist{}
	}
	demand := t.demand()
	if r.waitlists[demand] == nil {
		r.waitlists[demand] = &waitlist{declined: map[string]string{}}
	}
	return r.waitlists[demand]
}

// first drops those that have ended meanwhile, and returns the oldest of the rest, or nil.
func (l *waitlist) first() *task {
	for len(l.entries) > 0 {
		if t := l.entries[0].task; t.Status == record.Pending && !t.closing {
			return t
		}
		l.pop()
	}
	return nil
}

func (l *waitlist) pop() { l.entries, l.shown = l.entries[1:], max(0, l.shown-1) }

func (m *member) present() bool { return m.number > 0 && m.overdue < 3 }

func (m *member) has(labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(m.Labels, label) })
}

// hasRoom is true without a cluster, where m is nil.
func (m *member) hasRoom() bool { return m == nil || m.busy < m.Parallel }

// countBusy adds to the tasks at work on a worker, which is nil without a cluster.
func (e *Engine) countBusy(m *member, more int) {
	if m != nil {
		m.busy += more
		e.fleet.roomier = e.fleet.roomier || more < 0
	}
}

// offerRoom begins a round. If a worker has gained room, every run may be able to use it.
func (e *Engine) offerRoom() {
	f := e.fleet
	if !f.roomier {
		return
	}
	f.roomier = false
	for _, r := range e.active {
		if len(r.waitlists) > 0 || len(r.waiting) > 0 {
			e.touch(r)
		}
	}
}

// place is dispatch in a cluster: it gives the oldest ready tasks to the workers that can take them.
func (e *Engine) place(r *run, places int) (endedOne bool) {
	for _, t := range r.ready {
		e.fleet.queued++
		list := r.waitlistOf(t)
		list.entries = append(list.entries, waitlisted{t, e.fleet.queued})
	}
	r.ready = nil
	for places > 0 {
		var oldest *waitlist
		var taker *member
		for _, list := range r.waitlists {
			t := list.first()
			for ; t != nil && t.hasModel() && r.overBudget(); t = list.first() {
				list.pop()
				e.finish(t, r.budgetEnding())
				endedOne = true
			}
			if t == nil || oldest != nil && oldest.entries[0].order < list.entries[0].order {
				continue
			}
			if m := e.fleet.idlest(list, t); m != nil {
				oldest, taker = list, m
			}
		}
		if oldest == nil {
			break
		}
		t := oldest.entries[0].task
		oldest.pop()
		e.seatOn(taker, t)
		places--
	}
	return endedOne
}

// idlest returns the worker with room for t that uses the least of its own, or nil.
func (f *fleet) idlest(list *waitlist, t *task) (best *member) {
	for _, m := range f.members {
		if m.hasRoom() && (best == nil || m.busy*best.Parallel < best.busy*m.Parallel) && m.present() && m.offers(t) && list.objection(m, t) == "" {
			best = m
		}
	}
	return best
}

func (m *member) offers(t *task) bool { return m.Parallel > 0 && !m.Draining && m.has(t.spec.Labels) }

// objection says why a worker that has the labels cannot take t.
func (l *waitlist) objection(m *member, t *task) string {
	if m.own && t.hasModel() {
		if err := t.checkKey(t.run.env); err != nil {
			return err.Error()
		}
	}
	return l.declined[m.Name]
}

func (e *Engine) seatOn(m *member, t *task) {
	if t.Worker = m.Name; m.own { // its leases end with this daemon
		t.Worker = ""
	}
	m.tasks[t], m.stirred, t.seat.on, t.seat.held, t.seat.checkpoints = true, true, m, false, 0
	e.countBusy(m, 1)
	e.lease(t)
}

// unseat frees the place of a task whose lease has ended.
func (e *Engine) unseat(t *task) {
	if m := t.seat.on; m != nil {
		if len(t.waits) == 0 {
			e.countBusy(m, -1)
		}
		delete(m.tasks, t)
		t.seat.on, m.stirred = nil, true
	}
}

// cancel has a task's worker stop it.
func (e *Engine) cancel(t *task) {
	if ref := t.ref(); t.seat.on == nil {
		e.onceStored(func() { _ = protocol.Cancel.Publish(e.bus, ref) }) // fails only as the daemon ends
	} else {
		t.seat.on.stirred = true
	}
}

// declined has a task wait for another worker than the one that lacks a key, a type or a program for it.
func (e *Engine) declined(t *task, by *member, why string) {
	t.run.waitlistOf(t).declined[by.Name] = why
	t.Status, t.Worker = record.Pending, ""
	e.admit(t)
}

// explainWaits says so while no worker, however idle, would take a ready task.
func (e *Engine) explainWaits(r *run) {
	for _, list := range r.waitlists {
		t := list.first()
		if t == nil {
			continue
		}
		why := e.fleet.lack(list, t)
		if why != list.why {
			list.why, list.shown = why, 0
		} else if why != "" { // for a second beat, so it is not a worker that is about to say hello
			e.notifyOnce(r, "tasks are "+why)
		}
		for _, entry := range list.entries[list.shown:] {
			if entry.Status == record.Pending && (why != "" || strings.HasPrefix(entry.activity, waitingForWorker)) {
				e.show(entry.task, why)
			}
		}
		list.shown = len(list.entries)
	}
}

func (e *Engine) notifyOnce(r *run, text string) {
	if !slices.ContainsFunc(r.notices, func(n record.Notice) bool { return n.Text == text }) {
		e.notify(r, text)
	}
}

const waitingForWorker = "waiting for a worker"

// lack says what t waits for, or "" if that is only its turn.
func (f *fleet) lack(list *waitlist, t *task) string {
	var objections []string
	for _, m := range f.members {
		if !m.present() || !m.offers(t) {
			continue
		}
		objection := list.objection(m, t)
		if objection == "" {
			return ""
		}
		objections = append(objections, fmt.Sprintf("; on %s, %s", m.Name, objection))
	}
	why := waitingForWorker
	if len(t.spec.Labels) > 0 {
		why += " labelled " + t.demand().labels
	}
	if len(objections) > 0 {
		why += slices.Min(objections)
	}
	return why
}
