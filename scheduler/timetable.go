package scheduler

import (
	"container/heap"
	"fmt"
	"time"
)

// Timetable decides when jobs fire. It is not safe for concurrent use. After an
// error from its save function, the step may or may not be stored: build a new
// Timetable from what is.
type Timetable struct {
	save   func(job string, state State, skipped []Skip) error
	newRun func() string
	jobs   map[string]*entry
	due    dueOrder
}

// NewTimetable returns an empty timetable, whose firings get their ids from newRun.
//
// Each step calls save, which must store both the state and the skips, or neither.
// Only then may the state's running firing be started. After a crash, that
// firing's run id tells whether it was.
func NewTimetable(save func(job string, state State, skipped []Skip) error, newRun func() string) *Timetable {
	return &Timetable{save: save, newRun: newRun, jobs: map[string]*entry{}}
}

// Put adds or replaces a job, and stores nothing.
func (t *Timetable) Put(job string, plan Plan, state State) {
	t.Remove(job)
	e := &entry{job: job, plan: plan, state: state}
	t.jobs[job] = e
	if !state.Paused && !state.Spent {
		e.next = plan.Schedule.Next(state.Cursor)
		heap.Push(&t.due, e)
	}
}

// Remove forgets a job, if it is known.
func (t *Timetable) Remove(job string) {
	if e := t.jobs[job]; e != nil && !e.next.IsZero() {
		heap.Remove(&t.due, e.index)
	}
	delete(t.jobs, job)
}

// Next returns the time of the earliest undecided slot, or zero if no job will fire.
func (t *Timetable) Next() time.Time {
	if len(t.due) == 0 {
		return time.Time{}
	}
	return t.due[0].next
}

// Step decides the slots of the job that has been due longest, and reports whether one was due.
func (t *Timetable) Step(now time.Time) (bool, error) {
	if next := t.Next(); next.IsZero() || next.After(now) {
		return false, nil
	}
	return true, t.change(t.due[0].job, func(d *decision) { d.advance(now) })
}

// Pause skips the waiting firings, and every slot until Resume. A running firing
// goes on. Pausing again stores the slots that have been skipped since.
func (t *Timetable) Pause(job string, now time.Time) error {
	return t.change(job, func(d *decision) {
		d.Paused, d.Replacing = true, false
		d.skipWaiting(Paused)
		d.advance(now)
	})
}

// Resume lets the slots after now fire.
func (t *Timetable) Resume(job string, now time.Time) error {
	return t.change(job, func(d *decision) {
		d.advance(now)
		d.Paused = false
	})
}

// Trigger offers a firing outside the schedule, also to a paused job. The plan's Overlap applies.
func (t *Timetable) Trigger(job string, f Firing) error {
	return t.change(job, func(d *decision) { d.admit(f, d.Overlap) })
}

// Finish notes that the running firing has ended, which gives the next waiting one its turn.
func (t *Timetable) Finish(job string) error { return t.change(job, (*decision).finish) }

func (t *Timetable) change(job string, decide func(*decision)) error {
	e := t.jobs[job]
	if e == nil {
		return fmt.Errorf("job %q is not in the timetable", job)
	}
	d := decision{Plan: e.plan, State: e.state, newRun: t.newRun}
	decide(&d)
	if err := t.save(job, d.State, d.skipped); err != nil {
		return err
	}
	t.Put(job, d.Plan, d.State)
	return nil
}

type entry struct {
	job   string
	plan  Plan
	state State
	// next is zero for a job that is not in the heap.
	next  time.Time
	index int
}

// dueOrder is a heap, so that thousands of jobs cost nothing until one is due.
type dueOrder []*entry

func (o dueOrder) Len() int           { return len(o) }
func (o dueOrder) Less(i, j int) bool { return o[i].next.Before(o[j].next) }

func (o dueOrder) Swap(i, j int) {
	o[i], o[j] = o[j], o[i]
	o[i].index, o[j].index = i, j
}

func (o *dueOrder) Push(e any) {
	e.(*entry).index = len(*o)
	*o = append(*o, e.(*entry))
}

func (o *dueOrder) Pop() any {
	last := (*o)[len(*o)-1]
	*o = (*o)[:len(*o)-1]
	return last
}
