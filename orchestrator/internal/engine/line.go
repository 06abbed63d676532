package engine

import (
	"slices"

	"coppice/orchestrator/internal/record"
)

// line makes authors who clash on one target go one after another. While one
// has its turn, no other change to its paths can land, so it cannot lose again.
type line struct {
	wanted  pathCount // by those who wait for a turn or have one
	taken   pathCount // by those who have a turn
	inQueue pathCount // by changes in the merge queue
	waiting []*task   // for a turn, in order
	held    []*task   // changes kept out of the queue, in order
	stirred bool
}

// standing is a task's place in its line.
type standing struct {
	place place
	paths []string
}

type place int

const (
	outOfLine place = iota
	waitingForTurn
	hasTurn
	heldBack
	inQueue
)

type pathCount map[string]int

func (c pathCount) add(paths []string, n int) {
	for _, path := range paths {
		if c[path] += n; c[path] == 0 {
			delete(c, path)
		}
	}
}

func (c pathCount) holdsAny(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return c[path] > 0 })
}

func (e *Engine) lineOf(t *task) *line {
	l := e.lines[t.run.Landing]
	if l == nil {
		l = &line{wanted: pathCount{}, taken: pathCount{}, inQueue: pathCount{}}
		e.lines[t.run.Landing] = l
	}
	return l
}

func (e *Engine) waitForTurn(t *task) {
	l := e.lineOf(t)
	t.standing = standing{waitingForTurn, t.Paths}
	l.wanted.add(t.Paths, 1)
	l.waiting = append(l.waiting, t)
	e.stir(l)
	e.show(t, "waiting for its turn after a conflict")
}

// joinLine submits a change, unless somebody else wants a turn on its paths.
func (e *Engine) joinLine(t *task) {
	l := e.lineOf(t)
	ownTurn := t.standing.place == hasTurn
	e.leaveLine(t)
	if !ownTurn && l.wanted.holdsAny(t.Paths) {
		t.standing = standing{heldBack, t.Paths}
		l.held = append(l.held, t)
		e.show(t, "waiting while a conflict in the same files is resolved")
		return
	}
	t.standing = standing{inQueue, t.Paths}
	l.inQueue.add(t.Paths, 1)
	e.submit(t)
}

func (e *Engine) leaveLine(t *task) {
	was := t.standing
	if was.place == outOfLine {
		return
	}
	l := e.lineOf(t)
	switch was.place {
	case hasTurn:
		l.taken.add(was.paths, -1)
		l.wanted.add(was.paths, -1)
	case waitingForTurn:
		l.wanted.add(was.paths, -1)
	case inQueue:
		l.inQueue.add(was.paths, -1)
	}
	t.standing = standing{}
	e.stir(l)
}

// stir has the line served in the next round, when all of this one's changes are known.
func (e *Engine) stir(l *line) {
	if !l.stirred {
		l.stirred = true
		e.post(func() { e.serve(l) })
	}
}

// serve gives out the turns that are free, and lets held changes go on.
func (e *Engine) serve(l *line) {
	l.stirred = false
	l.waiting = slices.DeleteFunc(l.waiting, func(t *task) bool {
		if t.standing.place != waitingForTurn {
			return true
		}
		if l.taken.holdsAny(t.standing.paths) || l.inQueue.holdsAny(t.standing.paths) {
			return false
		}
		t.standing.place = hasTurn
		l.taken.add(t.standing.paths, 1)
		e.admit(t)
		return true
	})
	held := l.held
	l.held = nil
	for _, t := range held {
		switch {
		case t.standing.place != heldBack || t.Status != record.Queued:
		case l.wanted.holdsAny(t.Paths):
			l.held = append(l.held, t)
		default:
			t.standing = standing{}
			e.enqueue(t)
		}
	}
}
