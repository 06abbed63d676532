package protocol

import (
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// What an agent asks about its children in the background.
const (
	// AddChildren replies with their ids, which have a number added if they were taken.
	AddChildren messaging.Endpoint[ChildrenRequest, []string] = "agent.children.add"
	// AwaitChild is answered when the child has ended, or after Wait.
	AwaitChild messaging.Endpoint[ChildRequest, TaskView] = "agent.children.await"
	// StopChild is answered when the child has ended.
	StopChild messaging.Endpoint[ChildRequest, TaskView] = "agent.children.stop"
)

// ChildrenRequest adds a graph of tasks to the parent's run, unless its call has
// done so. Needs name tasks of the request, earlier children, or tasks that succeeded.
type ChildrenRequest struct {
	Parent    record.AttemptRef `json:"parent"`
	Call      string            `json:"call"`
	Authority agents.Authority  `json:"authority"`
	Specs     []record.Spec     `json:"specs"`
}

// ChildRequest names a descendant by its id.
type ChildRequest struct {
	Parent record.AttemptRef `json:"parent"`
	ID     string            `json:"id"`
	Wait   time.Duration     `json:"wait"`
}
