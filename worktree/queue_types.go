package worktree

import (
	"context"
	"time"
)

// Regenerate names files that are rebuilt by a command when they conflict.
type Regenerate struct {
	// Paths are doublestar patterns. One without a slash matches at any depth.
	Paths []string
	Run   string
}

// Gate says how changes are tested. Only changes with equal gates share a batch.
type Gate struct {
	// Command is run with sh. With none, changes land untested.
	Command    string
	Timeout    time.Duration
	Setup      Setup
	Regenerate []Regenerate
	// Env is the environment of git and of every command.
	Env []string
	// SlotEnv, unless nil, replaces Env in the gate's slots.
	SlotEnv []string `cbor:"-" json:"-"`
	// Confine, unless nil, is the sandbox for all these commands on a model's change.
	Confine *Confinement
	// Strategy is that of the gate's slots.
	Strategy Strategy
	// Parallel is how many stacks may be under test at once, each on the one before. Zero is one.
	Parallel int
	// Judge, unless nil, runs Command on another machine, one that has Labels.
	Judge  Judge `cbor:"-" json:"-"`
	Labels []string
}

// Submission is a change that asks to land. The caller keeps the change pinned.
type Submission struct {
	// ID is unique, and becomes the Coppice-Change trailer.
	ID        string
	Run, Task string
	Change    Change
	Message   string
	// Author is "Name <email>", or "" for the user's identity.
	Author string
	Target Target
	Gate   Gate
	// ByModel says that a model wrote the change. Under a gate with Confine, it shares a batch only with others of its kind.
	ByModel bool
	// MayHaveLanded makes the queue look for ID on the target first, as is needed after a crash.
	MayHaveLanded bool
}

// Verdict is how a submission ended.
type Verdict int

// The verdicts.
const (
	Landed        Verdict = iota + 1
	Empty                 // it adds nothing to the target
	Conflicted            // with what is on the target
	GateFailed            // twice, on a target that passes
	TargetRed             // the target fails the gate by itself
	SetupFailed           // on the target by itself
	RemoteRefused         // or could not be reached
	Broken                // git or the disk kept failing
)

// Outcome is the queue's last word on a submission.
type Outcome struct {
	ID      string
	Verdict Verdict
	Commit  string   // if Landed
	Paths   []string // if Conflicted
	// Detail is the part of the gate's output that matters, or the error.
	Detail string
	// Log is the file with the gate's output.
	Log string
}

// ProgressKind says what a Progress reports.
type ProgressKind int

// The kinds of Progress. Those of the gate report real runs, never a remembered verdict.
const (
	GateStarted ProgressKind = iota + 1
	GateGreen
	GateRed
	Flaked
	Blocked
	Unblocked
	Note
)

// Progress is news of submissions that have no Outcome yet.
type Progress struct {
	IDs       []string
	Kind      ProgressKind
	Text, Log string
}

// QueueEvents are called from the queue's goroutines with no lock held that
// Submit or Withdraw takes. They must not block, and Progressed must not call Withdraw.
type QueueEvents struct {
	Decided    func([]Outcome)
	Progressed func(Progress)
	// MayLand, if set, is asked just before a target moves, and may wait. An error prevents the move.
	MayLand func(ctx context.Context, target Target, commit string) error
}
