package scheduler

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

var (
	jobs     = flag.Int("jobs", 50, "how many jobs the simulated year has")
	errCrash = errors.New("crash")
)

// world is all that outlives a daemon: the store, the runs and the clock.
type world struct {
	random  *rand.Rand
	now     time.Time
	plans   map[string]Plan
	states  map[string]State
	skips   map[string][]Skip
	fired   map[string][]time.Time
	ends    map[string]time.Time // by run, once started
	busy    []string             // jobs with a running firing
	runs    int
	crashes int
}

// save crashes now and then: before the write, or between the write and the run's start.
func (w *world) save(job string, state State, skipped []Skip) error {
	luck := w.random.IntN(4 * len(w.plans))
	if luck == 0 {
		return errCrash
	}
	if state.Running != nil && !slices.Contains(w.busy, job) {
		w.busy = append(w.busy, job)
	}
	w.states[job], w.skips[job] = state, append(w.skips[job], skipped...)
	if luck == 1 {
		return errCrash
	}
	w.ensureStarted(job)
	return nil
}

func (w *world) ensureStarted(job string) {
	if f := w.states[job].Running; f != nil && w.ends[f.Run].IsZero() {
		w.fired[job] = append(w.fired[job], f.Slot)
		w.ends[f.Run] = w.now.Add(time.Duration(w.random.ExpFloat64() * float64(2*time.Hour)))
	}
}

// serve is the life of one daemon.
func (w *world) serve(until time.Time) error {
	table := NewTimetable(w.save, func() string { w.runs++; return strconv.Itoa(w.runs) })
	for i := range len(w.plans) {
		job := strconv.Itoa(i)
		table.Put(job, w.plans[job], w.states[job])
		w.ensureStarted(job)
	}
	for ; w.now.Before(until); w.passTime() {
		if err := w.tick(table); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) tick(table *Timetable) (err error) {
	w.busy = slices.DeleteFunc(w.busy, func(job string) bool { return w.states[job].Running == nil })
	for _, job := range w.busy {
		if state := w.states[job]; err == nil && (state.Replacing || w.ends[state.Running.Run].Before(w.now)) {
			err = table.Finish(job)
		}
	}
	switch job := strconv.Itoa(w.random.IntN(len(w.plans))); {
	case err != nil:
	case w.states[job].Paused:
		err = table.Resume(job, w.now)
	case w.random.IntN(10) == 0:
		err = table.Pause(job, w.now)
	}
	for due := true; due && err == nil; {
		due, err = table.Step(w.now)
	}
	return err
}

func (w *world) passTime() {
	switch w.random.IntN(1000) {
	case 0: // asleep
		w.now = w.now.Add(time.Duration(w.random.IntN(4*96)) * 15 * time.Minute)
	case 1: // the clock is put back
		w.now = w.now.Add(-3 * time.Hour)
	default:
		w.now = w.now.Add(15 * time.Minute)
	}
}

func TestAYearOfCrashesAndSleep(t *testing.T) {
	t.Parallel()
	w := &world{
		random: rand.New(rand.NewPCG(6, 2)), now: epoch, plans: map[string]Plan{}, states: map[string]State{},
		skips: map[string][]Skip{}, fired: map[string][]time.Time{}, ends: map[string]time.Time{},
	}
	zones := allZones(t)
	for i := range *jobs {
		pick := w.random.IntN
		expression := []string{
			fmt.Sprintf("%d %d * * *", pick(4)*15, pick(4)), fmt.Sprintf("%d %d * * %d", pick(60), pick(24), pick(8)),
			fmt.Sprintf("30 2 %d * *", 1+pick(31)), fmt.Sprintf("@every %dh", 7+pick(100)),
		}[pick(4)]
		if i%300 < 3 { // one for each choice of overlap
			expression = "@hourly"
		}
		w.states[strconv.Itoa(i)], w.plans[strconv.Itoa(i)] = State{Cursor: epoch}, Plan{
			Schedule: mustParse(t, expression, zones[pick(len(zones))]),
			CatchUp:  []CatchUp{CatchUpOnce, CatchUpSkip, CatchUpAll}[pick(3)],
			Overlap:  []Overlap{OverlapSkip, OverlapQueue, OverlapReplace}[i%3],
		}
	}
	end := epoch.AddDate(1, 0, 0)
	for w.serve(end) != nil {
		w.crashes++
		w.now = w.now.Add(time.Duration(w.random.IntN(48)) * 15 * time.Minute)
	}

	slots, reasons := 0, map[Reason]int{}
	for job, plan := range w.plans {
		state, got := w.states[job], w.fired[job]
		for _, f := range state.Waiting {
			got = append(got, f.Slot)
		}
		for _, skip := range w.skips[job] {
			got = append(got, plan.Schedule.Slots(skip, skip.Count)...)
			reasons[skip.Reason] += skip.Count
		}
		var want []time.Time
		for slot := plan.Schedule.Next(epoch); !slot.After(state.Cursor); slot = plan.Schedule.Next(slot) {
			want = append(want, slot)
		}
		if slices.SortFunc(got, time.Time.Compare); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("job %s (%s): %d slots are accounted for, and there were %d", job, plan.Schedule.Words(), len(got), len(want))
		}
		if next := plan.Schedule.Next(state.Cursor); !state.Paused && next.Before(end.Add(-5*day)) {
			t.Fatalf("job %s (%s) is stuck before %v", job, plan.Schedule.Words(), next)
		}
		slots += len(want)
	}
	t.Logf("%d slots, %d runs, %d crashes, skipped: %v", slots, len(w.ends), w.crashes, reasons)
	if w.crashes < 100 || len(reasons) < 5 || len(w.ends) < slots/3 {
		t.Error("the simulation did not exercise every path")
	}
}
