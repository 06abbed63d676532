package engine

import "slices"

// wait is a tool call that waits for a child or a person. Meanwhile its agent
// takes no place in `parallel` and has no turn, so nesting cannot deadlock.
type wait struct {
	forPerson bool
	over      func() bool
	// deliver answers the call, and abandon refuses it.
	deliver, abandon func()
}

func (e *Engine) beginWait(t *task, w wait, activity string) {
	if len(t.waits) == 0 {
		e.countBusy(t.seat.on, -1)
	}
	t.waits, t.Clashed, t.run.waiting[t] = append(t.waits, w), false, true
	if e.leaveLine(t); t.spec.Judges != nil {
		e.leaveLine(t.parent())
	}
	e.show(t, activity)
}

func (t *task) waitsForPerson() bool {
	return slices.ContainsFunc(t.waits, func(w wait) bool { return w.forPerson && !w.over() })
}

// endWaits answers the calls whose wait is over. The last answer sets the agent
// to work again, so that one waits for a place. It reports taking one.
func (e *Engine) endWaits(t *task, placeFree bool) (tookPlace bool) {
	if t.Halt != nil {
		return false
	}
	var still []wait
	for i, w := range t.waits {
		if last := len(still) == 0 && i == len(t.waits)-1; w.over() && (placeFree || !last) {
			w.deliver()
		} else {
			still = append(still, w)
		}
	}
	if t.waits = still; len(still) == 0 {
		delete(t.run.waiting, t)
		e.countBusy(t.seat.on, 1)
		e.show(t, "working")
	}
	return len(still) == 0
}
