package protocol

import (
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// What people ask about unfinished work.
const (
	Overlaps     messaging.Endpoint[None, []Overlap]           = "person.overlaps"
	TestTogether messaging.Endpoint[TogetherRequest, Together] = "person.overlaps.test"
	// AbandonTest ends the TestTogether with this ID.
	AbandonTest messaging.Topic[string] = "person.overlaps.abandon"
)

// How a session in another clone than the orchestrator's has its work compared.
const (
	WantedWork messaging.Endpoint[Holder, Wanted] = "agent.work.wanted"
	// CommonCommits returns those of a lineage that the orchestrator has.
	CommonCommits messaging.Endpoint[[]string, []string] = "agent.work.common"
	ShowWork      messaging.Endpoint[ShowRequest, None]  = "agent.work.show"
)

// Wanted says which checkout a session is to watch, and what the orchestrator has of it.
type Wanted struct {
	// Dir is "" while the orchestrator is in the session's clone, and watches for itself.
	Dir string             `json:"dir"`
	Has repository.Capture `json:"has"`
}

// ShowRequest replaces a session's snapshot. A zero Capture withdraws it.
type ShowRequest struct {
	Holder
	Capture repository.Capture `json:"capture"`
	// Bundle is empty if the orchestrator has the commit.
	Bundle []byte `json:"bundle"`
}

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
	Target    string                `json:"target"`
	Paths     []string              `json:"paths"`
	Conflicts []repository.Conflict `json:"conflicts"`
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
