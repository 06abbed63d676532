package scheduler

import "time"

// CatchUp says what becomes of slots that passed during downtime or sleep.
type CatchUp string

// The choices of CatchUp.
const (
	// CatchUpOnce fires the last of them.
	CatchUpOnce CatchUp = "once"
	// CatchUpSkip fires none.
	CatchUpSkip CatchUp = "skip"
	// CatchUpAll fires the last ten, one after another.
	CatchUpAll CatchUp = "all"
)

// Overlap says what becomes of a slot while the last run is still going.
type Overlap string

// The choices of Overlap.
const (
	// OverlapSkip skips it.
	OverlapSkip Overlap = "skip"
	// OverlapQueue has it wait, with at most nine others.
	OverlapQueue Overlap = "queue"
	// OverlapReplace stops the run, and then fires.
	OverlapReplace Overlap = "replace"
)

const (
	maxWaiting = 10
	// grace is how late a slot may be noticed without counting as missed.
	grace = time.Minute
)

// Plan is what a job's maker chose. An empty CatchUp means CatchUpOnce, and an empty Overlap OverlapSkip.
type Plan struct {
	Schedule Schedule
	// Once ends the job after its first slot.
	Once    bool
	CatchUp CatchUp
	Overlap Overlap
}

// State is all that must be stored about a job's progress.
type State struct {
	// Cursor is the time up to which every slot has been decided. It never goes
	// back. A new job starts with the time of its making.
	Cursor time.Time `json:"cursor"`
	Paused bool      `json:"paused,omitempty"`
	// Spent is set when a job that fires once has had its slot.
	Spent   bool     `json:"spent,omitempty"`
	Running *Firing  `json:"running,omitempty"`
	Waiting []Firing `json:"waiting,omitempty"`
	// Replacing asks for the running firing to be stopped.
	Replacing bool `json:"replacing,omitempty"`
}

// Firing is a slot that has been given a run.
type Firing struct {
	Slot time.Time `json:"slot"`
	Run  string    `json:"run"`
	// Trigger says what asked for a firing outside the schedule.
	Trigger string `json:"trigger,omitempty"`
}

// Reason says why slots did not fire.
type Reason string

// The reasons.
const (
	Missed     Reason = "missed"
	Overlapped Reason = "overlap"
	Paused     Reason = "paused"
	QueueFull  Reason = "queue_full"
	Replaced   Reason = "replaced"
)

// Skip is Count slots in a row that did not fire, however long the downtime was.
type Skip struct {
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Count   int       `json:"count"`
	Reason  Reason    `json:"reason"`
	Trigger string    `json:"trigger,omitempty"`
}
