package engine

import (
	"maps"
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// advance starts whatever the last steps made possible, and concludes runs.
func (e *Engine) advance() {
	if e.fleet != nil {
		e.offerRoom()
		defer e.giveOrders()
	}
	for _, r := range slices.Collect(maps.Keys(e.touched)) {
		if r.Status != record.Running || r.repo == nil {
			continue
		}
		for endedOne := true; endedOne; {
			endedOne = e.dispatch(r) || e.giveUpParked(r)
		}
		if r.unfinished == 0 {
			e.conclude(r)
		}
	}
}

// admit takes a pending task whose needs are met.
func (e *Engine) admit(t *task) {
	switch {
	case e.unfold(t) || e.choose(t):
	case t.spec.Given != nil:
		t.Attempt++
		t.Started, t.Work, t.Message = time.Now(), t.spec.Given.Change, t.spec.Message
		t.Dismissed = t.spec.Spawn != nil // its parent still has the work, and answers for it
		if t.Paths = t.spec.Given.Paths; len(t.Paths) > 0 {
			e.offer(t)
		} else {
			e.enqueue(t)
		}
	case t.Clashed && t.standing.place == outOfLine:
		e.waitForTurn(t)
	default:
		t.run.ready = append(t.run.ready, t)
		e.touch(t.run)
	}
}

// dispatch fills the run's free places: first with agents whose wait is
// over, then with ready tasks. It reports whether it ended a task.
func (e *Engine) dispatch(r *run) (endedOne bool) {
	places := r.config.Parallel - len(r.running) + len(r.waiting)
	for t := range r.waiting {
		if e.endWaits(t, places > 0 && t.seat.on.hasRoom()) {
			places--
		}
	}
	if e.fleet != nil {
		return e.place(r, places)
	}
	for places > 0 && len(r.ready) > 0 {
		t := r.ready[0]
		r.ready = r.ready[1:]
		if t.Status != record.Pending || t.closing {
			continue
		}
		if ending, barred := e.barred(t); barred {
			e.finish(t, ending)
			endedOne = true
			continue
		}
		e.lease(t)
		places--
	}
	return endedOne
}

// barred returns the ending of a task that may not ask a model.
func (e *Engine) barred(t *task) (record.Ending, bool) {
	if !t.hasModel() {
		return record.Ending{}, false
	}
	if err := e.missingKey(t, t.run.env); err != nil {
		return record.Ending{Status: record.Stopped, Reason: record.ReasonKey, Detail: err.Error() + "; then run `coppice resume`"}, true
	}
	return t.run.budgetEnding(), t.run.overBudget()
}

// lease offers a new attempt to the workers.
func (e *Engine) lease(t *task) {
	t.Attempt++
	t.Status, t.Unjudged, t.claimed = record.Running, false, false
	if t.Started.IsZero() {
		t.Started = time.Now()
	}
	t.run.running[t] = true
	t.activity = "starting"
	e.changed(t)
	if e.fleet != nil { // its worker is told in answer to a poll
		return
	}
	ref := t.ref()
	e.onceStored(func() {
		if err := protocol.Work.Put(e.ctx, e.bus, ref); err != nil {
			e.abort(err)
		}
	})
}
