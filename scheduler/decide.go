package scheduler

import (
	"slices"
	"time"
)

// decision is one step of one job. Every slot that the cursor passes ends up in
// exactly one of Running, Waiting and Skipped.
type decision struct {
	Plan
	State
	skipped []Skip
	newRun  func() string
}

// advance decides the slots up to now.
func (d *decision) advance(now time.Time) {
	first := d.Schedule.Next(d.Cursor)
	if d.Spent || first.After(now) {
		return
	}
	count, last := 1, []time.Time{first}
	if !d.Once {
		count, last = d.Schedule.through(d.Cursor, now, maxWaiting+1)
	}
	d.Cursor, d.Spent = last[len(last)-1], d.Once
	behind := count > 1 || now.Sub(d.Cursor) > grace

	firing, reason := 1, Missed
	switch {
	case d.Paused:
		firing, reason = 0, Paused
	case d.CatchUp == CatchUpSkip && now.Sub(d.Cursor) > grace:
		firing = 0
	case d.CatchUp == CatchUpAll:
		firing = min(count, maxWaiting)
	}
	if count > firing {
		d.skipped = append(d.skipped, Skip{First: first, Last: last[len(last)-firing-1], Count: count - firing, Reason: reason})
	}
	overlap := d.Overlap
	if d.CatchUp == CatchUpAll && behind {
		overlap = OverlapQueue // or they would skip or replace one another
	}
	for _, slot := range last[len(last)-firing:] {
		d.admit(Firing{Slot: slot, Run: d.newRun()}, overlap)
	}
}

func (d *decision) admit(f Firing, overlap Overlap) {
	switch {
	case d.Running == nil:
		d.Running = &f
	case overlap == OverlapReplace:
		d.skipWaiting(Replaced)
		d.Waiting, d.Replacing = []Firing{f}, true
	case overlap != OverlapQueue:
		d.skip(f, Overlapped)
	case len(d.Waiting) == maxWaiting:
		d.skip(f, QueueFull)
	default:
		d.Waiting = append(slices.Clip(d.Waiting), f)
	}
}

func (d *decision) skip(f Firing, reason Reason) {
	d.skipped = append(d.skipped, Skip{First: f.Slot, Last: f.Slot, Count: 1, Reason: reason, Trigger: f.Trigger})
}

func (d *decision) skipWaiting(reason Reason) {
	for _, f := range d.Waiting {
		d.skip(f, reason)
	}
	d.Waiting = nil
}

func (d *decision) finish() {
	d.Running, d.Replacing = nil, false
	if len(d.Waiting) > 0 {
		d.Running, d.Waiting = new(d.Waiting[0]), d.Waiting[1:]
	}
}
