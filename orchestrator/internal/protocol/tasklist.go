package protocol

import (
	"encoding/json"
	"slices"
	"strings"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// What agents and sessions ask of the task list.
const (
	ListTasks  messaging.Endpoint[ListRequest, []ListedTask] = "agent.tasks.list"
	GetTask    messaging.Endpoint[string, ListedTask]        = "agent.tasks.get"
	CreateTask messaging.Endpoint[TaskEdit, ListedTask]      = "agent.tasks.create"
	UpdateTask messaging.Endpoint[TaskEdit, ListedTask]      = "agent.tasks.update"
	WriteTodos messaging.Endpoint[TodoRequest, []ListedTask] = "agent.tasks.todos"
	// BeginHandover claims entries, and replies with the tasks that they are to become.
	BeginHandover messaging.Endpoint[HandoverRequest, []record.Spec] = "agent.tasks.handover.begin"
	// EndHandover releases those that did not become tasks, and replies with the others.
	EndHandover messaging.Endpoint[HandoverRequest, []ListedTask] = "agent.tasks.handover.end"
)

// What people ask of it.
const (
	ListTasksAsUser  messaging.Endpoint[ListRequest, []ListedTask] = "person.tasks.list"
	GetTaskAsUser    messaging.Endpoint[string, ListedTask]        = "person.tasks.get"
	CreateTaskAsUser messaging.Endpoint[TaskEdit, ListedTask]      = "person.tasks.create"
	UpdateTaskAsUser messaging.Endpoint[TaskEdit, ListedTask]      = "person.tasks.update"
)

// ListRequest lists the entries, and then the tasks of the active runs and the latest.
type ListRequest struct {
	// All includes the entries that have been over for a day.
	All bool `json:"all"`
}

// ListedTask is an entry, a run's task, or an entry that has become one.
type ListedTask struct {
	// ID is an entry's number, or else the same as Task.
	ID string `json:"id"`
	// Task is RUN/ID.
	Task    string        `json:"task,omitempty"`
	Subject string        `json:"subject"`
	Status  record.Status `json:"status"`
	// Done says that the task blocks no other.
	Done  bool   `json:"done"`
	Owner string `json:"owner,omitempty"`
	// BlockedBy holds the tasks that it needs and that are not done.
	BlockedBy []string `json:"blocked_by"`
	// Note says, in Coppice's words, what the status does not.
	Note string `json:"note,omitempty"`

	// A list leaves out the rest.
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

// Detail is something about a task that its line in a list leaves out.
type Detail struct{ Name, Text string }

// Details returns those that the task has.
func (t ListedTask) Details() []Detail {
	var metadata []byte
	if len(t.Metadata) > 0 {
		metadata, _ = json.Marshal(t.Metadata) // its values were decoded from JSON
	}
	return slices.DeleteFunc([]Detail{
		{"created by", t.Creator}, {"needs", strings.Join(t.Needs, ", ")}, {"blocks", strings.Join(t.Blocks, ", ")},
		{"description", t.Description}, {"while under way", t.ActiveForm}, {"metadata", string(metadata)},
		{"type", t.Type}, {"model", t.Model}, {"command", t.Command}, {"check", t.Check}, {"result", t.Result},
	}, func(d Detail) bool { return d.Text == "" })
}

// TaskEdit makes or changes an entry. What is nil stays as it is.
type TaskEdit struct {
	From record.Address `json:"from"`
	Call string         `json:"call"`
	ID   string         `json:"id"`

	Subject     *string `json:"subject"`
	Description *string `json:"description"`
	ActiveForm  *string `json:"active_form"`
	Type        *string `json:"type"`
	Model       *string `json:"model"`
	Command     *string `json:"command"`
	Check       *string `json:"check"`
	// Metadata is merged in, and null removes a key.
	Metadata map[string]json.RawMessage `json:"metadata"`

	Status record.Status `json:"status"`
	// Owner is a name, or empty to release the entry.
	Owner           *string  `json:"owner"`
	AddBlocks       []string `json:"add_blocks"`
	AddBlockedBy    []string `json:"add_blocked_by"`
	RemoveBlockedBy []string `json:"remove_blocked_by"`
}

// TodoRequest replaces all of the sender's todos.
type TodoRequest struct {
	From  record.Address `json:"from"`
	Todos []Todo         `json:"todos"`
}

// Todo is a step in the sender's own work.
type Todo struct {
	Content    string        `json:"content" jsonschema:"The step, in the imperative."`
	Status     record.Status `json:"status" jsonschema:"pending, in_progress or completed."`
	ActiveForm string        `json:"activeForm,omitempty" jsonschema:"The step as it reads while under way."`
}

// HandoverRequest is one of the two steps around making entries into tasks.
type HandoverRequest struct {
	From record.Address `json:"from"`
	Call string         `json:"call"`
	IDs  []string       `json:"ids"`
	// Run is the one that a session has started for them.
	Run string `json:"run"`
}

// RunTask is a task of a run, as the list sees it.
type RunTask struct {
	Party record.Party
	Spec  record.Spec
	State record.State
}
