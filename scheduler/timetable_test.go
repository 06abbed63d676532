package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// diary describes each step, with times as hours since the epoch.
type diary struct {
	lines   []string
	running *Firing
}

func (d *diary) save(_ string, state State, skipped []Skip) error {
	hour := func(t time.Time) float64 { return t.Sub(epoch).Hours() }
	for _, skip := range skipped {
		d.lines = append(d.lines, fmt.Sprintf("%s %v-%v (%d)", skip.Reason, hour(skip.First), hour(skip.Last), skip.Count))
	}
	if f := state.Running; f != nil && (d.running == nil || *f != *d.running) {
		d.lines = append(d.lines, fmt.Sprint("run ", hour(f.Slot)))
	}
	if d.running = state.Running; state.Replacing {
		d.lines = append(d.lines, "stop")
	}
	return nil
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name        string
		plan        Plan
		steps, want string
	}{
		{"one catch-up", Plan{}, "step:0.9 step:3.5", "missed 1-2 (2), run 3"},
		{"no catch-up", Plan{CatchUp: CatchUpSkip}, "step:2.5 step:4", "missed 1-2 (2), missed 3-3 (1), run 4"},
		{"bounded catch-up", Plan{CatchUp: CatchUpAll}, "step:14.5 finish:0 finish:0", "missed 1-4 (4), run 5, run 6, run 7"},
		{"overlap", Plan{}, "step:1 step:2 finish:0 step:3", "run 1, overlap 2-2 (1), run 3"},
		{"queue", Plan{Overlap: OverlapQueue}, "step:1 step:2 step:3 finish:0 finish:0", "run 1, run 2, run 3"},
		{"full queue", Plan{CatchUp: CatchUpAll}, "step:1 step:11 step:13", "run 1, queue_full 12-12 (1), queue_full 13-13 (1)"},
		{"replace", Plan{Overlap: OverlapReplace}, "step:1 step:2 step:3 finish:0", "run 1, stop, replaced 2-2 (1), stop, run 3"},
		{"pause", Plan{Overlap: OverlapQueue}, "step:1 step:2 pause:2.5 finish:0 step:4 resume:5.5 step:6", "run 1, paused 2-2 (1), paused 3-5 (3), run 6"},
		{"once", Plan{Once: true}, "step:3.5 finish:0 step:9", "run 1"},
		{"clock put back", Plan{}, "step:1 finish:0 step:0.5 step:1 step:2", "run 1, run 2"},
		{"trigger", Plan{}, "trigger:0.25 trigger:0.5 finish:0 step:1", "run 0.25, overlap 0.5-0.5 (1), run 1"},
	} {
		for _, expression := range []string{"@hourly", "@every 1h"} {
			t.Run(c.name+" "+expression, func(t *testing.T) {
				t.Parallel()
				var store diary
				table, plan := NewTimetable(store.save, func() string { return "id" }), c.plan
				plan.Schedule = mustParse(t, expression, "UTC")
				table.Put("job", plan, State{Cursor: epoch})
				for step := range strings.FieldsSeq(c.steps) {
					action, hours, _ := strings.Cut(step, ":")
					elapsed, _ := strconv.ParseFloat(hours, 64)
					if err := act(table, action, epoch.Add(time.Duration(elapsed*float64(time.Hour)))); err != nil {
						t.Fatal(err)
					}
				}
				if got := strings.Join(store.lines, ", "); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		}
	}
}

func act(table *Timetable, action string, now time.Time) error {
	switch action {
	case "pause":
		return table.Pause("job", now)
	case "resume":
		return table.Resume("job", now)
	case "finish":
		return table.Finish("job")
	case "trigger":
		return table.Trigger("job", Firing{Slot: now, Trigger: "test"})
	}
	_, err := table.Step(now)
	return err
}

func TestAnUnknownJobIsAnError(t *testing.T) {
	t.Parallel()
	if err := NewTimetable(new(diary).save, nil).Finish("job"); err == nil {
		t.Error("it was finished")
	}
}

func TestSlotsOfAVeryLongSkip(t *testing.T) {
	t.Parallel()
	const count = 1_000_000_000
	last := epoch.Add((count - 1) * time.Second)
	got := mustParse(t, "@every 1s", "UTC").Slots(Skip{First: epoch, Last: last, Count: count}, 2)
	if want := []time.Time{last.Add(-time.Second), last}; !slices.EqualFunc(got, want, time.Time.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}
