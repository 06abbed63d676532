package orchestrator

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// ListedTask is a task on the shared list: an entry, a run's task, or an entry that has become one.
type ListedTask struct {
	// ID is an entry's number, or else the same as Task.
	ID string `json:"id"`
	// Task is RUN/ID.
	Task    string `json:"task,omitempty"`
	Subject string `json:"subject"`
	// Status is a task's, or an entry's: pending, in_progress, completed or deleted.
	Status Status `json:"status"`
	// Done says that the task blocks no other.
	Done  bool   `json:"done"`
	Owner string `json:"owner,omitempty"`
	// BlockedBy holds the tasks that it needs and that are not done.
	BlockedBy []string `json:"blocked_by"`
	// Note says what the status does not.
	Note string `json:"note,omitempty"`

	// Tasks leaves out the rest.
	Needs       []string                   `json:"needs,omitempty"`
	Blocks      []string                   `json:"blocks,omitempty"`
	Creator     string                     `json:"creator,omitempty"`
	Description string                     `json:"description,omitempty"`
	ActiveForm  string                     `json:"active_form,omitempty"`
	Metadata    map[string]json.RawMessage `json:"metadata,omitempty"`
	Type        string                     `json:"type,omitempty"`
	Model       string                     `json:"model,omitempty"`
	Command     string                     `json:"command,omitempty"`
	Check       string                     `json:"check,omitempty"`
	Result      string                     `json:"result,omitempty"`
}

// Tasks returns the list's entries, and then the tasks of the active runs and the
// latest. Without all, it leaves out entries that have been over for a day.
func (c *Client) Tasks(ctx context.Context, all bool) ([]ListedTask, error) {
	tasks, err := call(ctx, c, protocol.ListTasksAsUser, protocol.ListRequest{All: all})
	listed := make([]ListedTask, len(tasks))
	for i, task := range tasks {
		listed[i] = listedTaskOf(task)
	}
	return listed, err
}

// ListedTask returns one task in full, by an entry's number, RUN/ID, or an id in a current run.
func (c *Client) ListedTask(ctx context.Context, id string) (ListedTask, error) {
	task, err := call(ctx, c, protocol.GetTaskAsUser, id)
	return listedTaskOf(task), err
}

// AddTask puts an entry on the list, for an agent or a session to claim.
func (c *Client) AddTask(ctx context.Context, subject, description string, blockedBy []string) (ListedTask, error) {
	task, err := call(ctx, c, protocol.CreateTaskAsUser, protocol.TaskEdit{Call: rand.Text(), Subject: &subject, Description: &description, AddBlockedBy: blockedBy})
	return listedTaskOf(task), err
}

// RemoveTask deletes an entry, which then blocks no other.
func (c *Client) RemoveTask(ctx context.Context, id string) (ListedTask, error) {
	task, err := call(ctx, c, protocol.UpdateTaskAsUser, protocol.TaskEdit{Call: rand.Text(), ID: id, Status: record.Deleted})
	return listedTaskOf(task), err
}

func listedTaskOf(t protocol.ListedTask) ListedTask {
	return ListedTask{
		ID: t.ID, Task: t.Task, Subject: t.Subject, Status: Status(t.Status), Done: t.Done, Owner: t.Owner,
		BlockedBy: append([]string{}, t.BlockedBy...), Note: t.Note, Needs: t.Needs, Blocks: t.Blocks, Creator: t.Creator,
		Description: t.Description, ActiveForm: t.ActiveForm, Metadata: t.Metadata,
		Type: t.Type, Model: t.Model, Command: t.Command, Check: t.Check, Result: t.Result,
	}
}
