package protocol

import (
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// What people ask about unfinished work.
const (
	Overlaps     messaging.Endpoint[None, []Overlap]           = "person.overlaps"
	TestTogether messaging.Endpoint[TogetherRequest, Together] = "person.overlaps.test"
	// AbandonTest ends the TestTogether with this ID.
	AbandonTest messaging.Topic[string] = "person.overlaps.abandon"
)

// Editing is how a worker says that an attempt's files may be changing.
const Editing messaging.Topic[EditNotice] = "worker.editing"

// EditNotice is sent only for attempts whose work may land.
type EditNotice struct {
	Attempt record.AttemptRef `json:"attempt"`
	// Wrote is set when something that can write has just ended.
	Wrote bool `json:"wrote"`
	// Path names the one file that it wrote, if that is known.
	Path string `json:"path"`
	// Commands counts those that are running, and may write at any time.
	Commands int `json:"commands"`
}

// Overlap is two authors who change the same files, or one whose work conflicts with its target.
// An author is an agent, or all the sessions in one checkout.
type Overlap struct {
	Ours   []record.Party `json:"ours"`
	Theirs []record.Party `json:"theirs"`
	// Target is set in place of Theirs.
	Target    string              `json:"target"`
	Paths     []string            `json:"paths"`
	Conflicts []worktree.Conflict `json:"conflicts"`
}

// TogetherRequest runs a gate on all the unfinished work that is meant for a target.
type TogetherRequest struct {
	ID     string          `json:"id"`
	Target worktree.Target `json:"target"`
	// Gate loses its Confine if no model wrote any of the work.
	Gate worktree.Gate `json:"gate"`
}

// Together answers a TogetherRequest. The rehearsal numbers authors by their place in Authors.
type Together struct {
	Authors   [][]record.Party   `json:"authors"`
	ByModel   bool               `json:"by_model"`
	Rehearsal worktree.Rehearsal `json:"rehearsal"`
}
