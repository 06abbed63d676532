package orchestrator

import (
	"context"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// QueuedChange is a change in the merge queue.
type QueuedChange struct {
	Run    string `json:"run"`
	Task   string `json:"task"`
	Target string `json:"target"`
	Commit string `json:"commit"`
	// Activity says whether it is in the gate, or what it waits for.
	Activity string `json:"activity"`
}

// Queue lists the changes that wait to land, the oldest run's first.
func (c *Client) Queue(ctx context.Context) ([]QueuedChange, error) {
	active, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{Active: true})
	if err != nil {
		return nil, err
	}
	changes := []QueuedChange{}
	for i := range active {
		m, err := c.mirrorOf(ctx, active[len(active)-1-i].ID)
		if err != nil {
			return nil, err
		}
		for _, task := range m.tasks {
			if task.State.Status == record.Queued {
				changes = append(changes, QueuedChange{
					Run: m.run.ID, Task: task.ID, Target: m.run.Landing.Branch, Commit: task.State.Work.Commit, Activity: task.Activity,
				})
			}
		}
	}
	return changes, nil
}
