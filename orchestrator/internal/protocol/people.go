// Package protocol lists what is said over NATS. People and workers use
// separate subjects, so that a server's permissions can tell them apart.
// Every request is safe to repeat after a lost reply.
package protocol

import (
	"fmt"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// None is an empty request or reply.
type None struct{}

// What people ask of the orchestrator.
const (
	Hello    messaging.Endpoint[None, Daemon]                = "person.hello"
	Shutdown messaging.Endpoint[ShutdownRequest, bool]       = "person.shutdown"
	Supply   messaging.Endpoint[SupplyRequest, None]         = "person.supply"
	Start    messaging.Endpoint[StartRequest, None]          = "person.start"
	Resume   messaging.Endpoint[ResumeRequest, None]         = "person.resume"
	Stop     messaging.Endpoint[StopRequest, None]           = "person.stop"
	Watch    messaging.Endpoint[WatchRequest, Progress]      = "person.watch"
	Runs     messaging.Endpoint[RunsRequest, []record.Run]   = "person.runs"
	Inbox    messaging.Endpoint[None, []InboxEntry]          = "person.inbox"
	Answer   messaging.Endpoint[AnswerRequest, None]         = "person.answer"
	Collect  messaging.Endpoint[CollectRequest, []Collected] = "person.collect"
	Slots    messaging.Endpoint[None, SlotReport]            = "person.slots"
)

// Daemon describes the running daemon.
type Daemon struct {
	PID     int       `json:"pid"`
	Build   Build     `json:"build"`
	Started time.Time `json:"started"`
	Runs    int       `json:"runs"`
	// Resting counts those of the Runs whose agents all sleep.
	Resting int `json:"resting"`
	Jobs    int `json:"jobs"`
	// Cluster is told only over the socket.
	Cluster *Cluster `json:"cluster,omitempty"`
}

// Build identifies a binary. Time orders two builds of one version.
type Build struct {
	Version string    `json:"version"`
	Time    time.Time `json:"time"`
}

// ShutdownRequest ends the daemon. The reply says whether it does end.
type ShutdownRequest struct {
	// IfIdle leaves a daemon with active runs alone; otherwise they are stopped.
	IfIdle bool     `json:"if_idle"`
	Env    []string `json:"env"`
}

// SupplyRequest gives runs the environment that a crash took from them.
type SupplyRequest struct {
	Env []string `json:"env"`
	// Run is the caller's own, which takes Env even if it has one already.
	Run string `json:"run"`
	// Only keeps Env from all other runs.
	Only bool `json:"only"`
}

// StartRequest begins a run. Env is never stored.
type StartRequest struct {
	Run      record.Run      `json:"run"`
	Settings record.Settings `json:"settings"`
	Specs    []record.Spec   `json:"specs"`
	Notices  []string        `json:"notices"`
	Env      []string        `json:"env"`
}

// ResumeRequest carries on an ended run. Specs replace those of the same id
// that did not succeed, and add the rest.
type ResumeRequest struct {
	Run string `json:"run"`
	// Ended is the end that the caller saw; a repeated request finds another.
	Ended    time.Time       `json:"ended"`
	Deadline time.Time       `json:"deadline"`
	Settings record.Settings `json:"settings"`
	Specs    []record.Spec   `json:"specs"`
	// Landing and Origin replace the run's, for a new way of landing.
	Landing worktree.Target `json:"landing"`
	Origin  string          `json:"origin"`
	Notices []string        `json:"notices"`
	// Drop names tasks that a corrected file no longer has.
	Drop []string `json:"drop"`
	// Leave names tasks that stay as they ended.
	Leave []string `json:"leave"`
	Env   []string `json:"env"`
}

// StopRequest stops a run, or one task. It is answered when that has ended.
type StopRequest struct {
	Run  string `json:"run"`
	Task *int   `json:"task"`
	Why  string `json:"why"`
	// Env serves a run that lost its own.
	Env []string `json:"env"`
}

// Cursor marks how much of a run a watcher has seen. The zero Cursor has seen nothing.
type Cursor struct {
	Epoch   int64  `json:"epoch"`
	Version uint64 `json:"version"`
	Notices int    `json:"notices"`
}

// WatchRequest is answered as soon as the run differs from what Cursor saw.
type WatchRequest struct {
	Run    string `json:"run"`
	Cursor Cursor `json:"cursor"`
	// AtOnce is for those who poll: a request that waits cannot be taken back.
	AtOnce bool `json:"at_once"`
}

// Progress is what changed in a run since a cursor.
type Progress struct {
	Cursor  Cursor          `json:"cursor"`
	Run     record.Run      `json:"run"`
	Gate    string          `json:"gate"`
	Inbox   []InboxEntry    `json:"inbox"`
	Tasks   []TaskView      `json:"tasks"`
	Notices []record.Notice `json:"notices"`
}

// TaskView is a task as watchers see it.
type TaskView struct {
	Task   int          `json:"task"`
	ID     string       `json:"id"`
	Type   string       `json:"type"`
	Parent string       `json:"parent"`
	State  record.State `json:"state"`
	// Activity and Dir are not stored.
	Activity string `json:"activity"`
	Dir      string `json:"dir"`
}

// RunsRequest lists runs, the last started or resumed first.
type RunsRequest struct {
	// Limit is unlimited when zero.
	Limit  int  `json:"limit"`
	Active bool `json:"active"`
	// ID, if set, asks for that run alone, and is refused if there is none.
	ID string `json:"id"`
}

// InboxEntry is something that waits for a person.
type InboxEntry struct {
	Run    string     `json:"run"`
	Index  int        `json:"index"`
	Ask    record.Ask `json:"ask"`
	Agents []string   `json:"agents"`
}

// AskID is what people call an entry.
func AskID(run string, index int) string { return fmt.Sprintf("%s-%d", run, index+1) }

// AnswerRequest settles an entry.
type AnswerRequest struct {
	Run    string        `json:"run"`
	Index  int           `json:"index"`
	Answer record.Answer `json:"answer"`
}

// CollectRequest frees disk.
type CollectRequest struct {
	DryRun bool `json:"dry_run"`
	// Before is the time before which transcripts and logs are old.
	Before time.Time `json:"before"`
	// Discard names runs and branches whose unlanded work is to go too.
	Discard []string `json:"discard"`
}

// Collected is one thing that was, or would be, removed.
type Collected struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// SlotReport describes the pool.
type SlotReport struct {
	Dir   string              `json:"dir"`
	Slots []worktree.SlotInfo `json:"slots"`
}
