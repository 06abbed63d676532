package orchestrator

import (
	"context"
	"crypto/rand"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// ListedTask is a task on the shared list: an entry, a run's task, or an entry that has become one.
type ListedTask = protocol.ListedTask

// Tasks returns the list's entries, and then the tasks of the active runs and the
// latest. Without all, it leaves out entries that have been over for a day.
func (c *Client) Tasks(ctx context.Context, all bool) ([]ListedTask, error) {
	tasks, err := call(ctx, c, protocol.ListTasksAsUser, protocol.ListRequest{All: all})
	listed := make([]ListedTask, len(tasks))
	for i, task := range tasks {
		listed[i] = withoutNil(task)
	}
	return listed, err
}

// ListedTask returns one task in full, by an entry's number, RUN/ID, or an id in a current run.
func (c *Client) ListedTask(ctx context.Context, id string) (ListedTask, error) {
	task, err := call(ctx, c, protocol.GetTaskAsUser, id)
	return withoutNil(task), err
}

// AddTask puts an entry on the list, for an agent or a session to claim.
func (c *Client) AddTask(ctx context.Context, subject, description string, blockedBy []string) (ListedTask, error) {
	task, err := call(ctx, c, protocol.CreateTaskAsUser, protocol.TaskEdit{Call: rand.Text(), Subject: &subject, Description: &description, AddBlockedBy: blockedBy})
	return withoutNil(task), err
}

// RemoveTask deletes an entry, which then blocks no other.
func (c *Client) RemoveTask(ctx context.Context, id string) (ListedTask, error) {
	task, err := call(ctx, c, protocol.UpdateTaskAsUser, protocol.TaskEdit{Call: rand.Text(), ID: id, Status: record.Deleted})
	return withoutNil(task), err
}

func withoutNil(task ListedTask) ListedTask {
	task.BlockedBy = append([]string{}, task.BlockedBy...)
	return task
}
