package protocol

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// FleetVersion changes when workers and orchestrators of two releases cannot work together.
const FleetVersion = 1

// What workers say in a cluster. Their orders come as replies, so they need no subject of their own.
const (
	// Poll renews a worker's leases. It is answered when there are orders, or within a quarter of the lease.
	Poll messaging.Endpoint[PollRequest, Orders] = "worker.poll"
	// Report ends an Errand.
	Report messaging.Endpoint[ErrandReport, None] = "worker.report"

	// Obtain has a commit put in the blob store, and Obtained says that the bundle of this name can go.
	Obtain   messaging.Endpoint[ObtainRequest, ObtainReply] = "worker.obtain"
	Obtained messaging.Topic[string]                        = "worker.obtained"

	// Hand gives the orchestrator a commit that a child is to start from, or to land.
	Hand messaging.Endpoint[Parcel, None] = "worker.hand"
	// Checkpoint is Underway, with the work that the task resumes from if its worker is lost.
	Checkpoint messaging.Endpoint[Parcel, None] = "worker.checkpoint"
	// KeepWork puts work on a branch, and replies with its name.
	KeepWork messaging.Endpoint[Parcel, string] = "worker.keep"
)

// RollCall is a new orchestrator's hint that the polls under way will get no answer.
const RollCall messaging.Topic[None] = "attempt.roll"

// What people ask only in a cluster.
const (
	Workers messaging.Endpoint[None, []WorkerView] = "person.workers"
	// Patch serves a clone that lacks the change's commits.
	Patch messaging.Endpoint[worktree.Change, []byte] = "person.patch"
)

// Worker is what a worker says of itself.
type Worker struct {
	// Name is new with each process.
	Name     string        `json:"name"`
	Labels   []string      `json:"labels"`
	Parallel int           `json:"parallel"`
	Gates    bool          `json:"gates"`
	Draining bool          `json:"draining"`
	Lease    time.Duration `json:"lease"`
	Version  string        `json:"version"`
	Started  time.Time     `json:"started"`
}

// WorkerView is a worker as the orchestrator sees it.
type WorkerView struct {
	Worker
	// Own marks the orchestrator's, and Silent one that is overdue.
	Own    bool `json:"own"`
	Silent bool `json:"silent"`
	// Tasks holds RUN/ID, and Busy counts those that wait for no child or person.
	Tasks    []string `json:"tasks"`
	Busy     int      `json:"busy"`
	GateRuns int      `json:"gate_runs"`
}

// PollRequest tells all of a worker's state, so that no request or reply is missed if it is lost.
type PollRequest struct {
	Worker       Worker `json:"worker"`
	FleetVersion int    `json:"fleet_version"`
	// Number counts the worker's polls.
	Number uint64 `json:"number"`
	// Holds has the ChangeID of each attempt and the ID of each errand, and whether that is ending already.
	Holds map[string]bool `json:"holds"`
	// Succeeds names the last worker in the clone, which has ended. Settled is set once all that it left has been delivered.
	Succeeds string `json:"succeeds"`
	Settled  bool   `json:"settled"`
	// Leaving is set in the last.
	Leaving bool `json:"leaving"`
}

// Orders answer a poll.
type Orders struct {
	Grants  []Grant  `json:"grants"`
	Errands []Errand `json:"errands"`
	// Stop holds keys of PollRequest.Holds.
	Stop []string `json:"stop"`
}

// Grant gives a worker an attempt.
type Grant struct {
	Attempt record.AttemptRef `json:"attempt"`
	Lease   Lease             `json:"lease"`
	// Variables are those of a job's firing.
	Variables []string `json:"variables"`
}

// Errand asks for a snapshot of an attempt, or for a run of a gate.
type Errand struct {
	ID    string             `json:"id"`
	Peek  *record.AttemptRef `json:"peek"`
	Trial *TrialErrand       `json:"trial"`
	// Seen is a snapshot that need not be uploaded again.
	Seen worktree.Change `json:"seen"`
}

// TrialErrand is a gate without the environment, which is the worker's own.
type TrialErrand struct {
	worktree.Trial
	Command   string         `json:"command"`
	Timeout   time.Duration  `json:"timeout"`
	Setup     worktree.Setup `json:"setup"`
	Variables []string       `json:"variables"`
	// Confine is set if the run asks for a sandbox.
	Confine *worktree.Confinement `json:"confine"`
}

// ErrandReport says how an errand went. Gone is set if the attempt has no worktree.
type ErrandReport struct {
	Worker string               `json:"worker"`
	ID     string               `json:"id"`
	Error  string               `json:"error"`
	Gone   bool                 `json:"gone"`
	Seen   Parcel               `json:"seen"`
	Result worktree.TrialResult `json:"result"`
	Log    string               `json:"log"`
}

// ObtainRequest asks for Commit, or without one for the tip of Target.
type ObtainRequest struct {
	Commit string          `json:"commit"`
	Target worktree.Target `json:"target"`
	Have   []string        `json:"have"`
}

// ObtainReply names no bundle if the worker has the commit.
type ObtainReply struct {
	Commit string `json:"commit"`
	Bundle string `json:"bundle"`
}

// Parcel is an attempt's work on its way to the orchestrator.
type Parcel struct {
	Attempt record.AttemptRef `json:"attempt"`
	Work    worktree.Change   `json:"work"`
	// Upload tells this upload from any other. It is "" if there was none.
	Upload string `json:"upload"`
	// Number counts an attempt's checkpoints.
	Number int `json:"number"`
}

const parcelPrefix = "change."

// Bundle names the parcel's blob. The name says all that a standby needs to take it in.
func (p Parcel) Bundle() string {
	return fmt.Sprintf("%s%s.%d.%d.%s.%s.%s", parcelPrefix, p.Attempt.Run, p.Attempt.Task, p.Attempt.Attempt, p.Work.Commit, p.Work.Base, p.Upload)
}

// ParcelOf is the inverse of Parcel.Bundle.
func ParcelOf(bundle string) (p Parcel, ok bool) {
	f := strings.Split(strings.TrimPrefix(bundle, parcelPrefix), ".")
	if len(f) != 6 {
		return Parcel{}, false
	}
	p.Attempt.Run, p.Work, p.Upload = f[0], worktree.Change{Commit: f[3], Base: f[4]}, f[5]
	p.Attempt.Task, _ = strconv.Atoi(f[1]) // what is no number does not come back as it was
	p.Attempt.Attempt, _ = strconv.Atoi(f[2])
	return p, p.Bundle() == bundle
}
