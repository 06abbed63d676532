package record

import (
	"time"

	"coppice/messaging"
)

// Entries holds each entry of the task list under its number. Only the last
// record counts, and only the list writes it.
const Entries messaging.Journal[Entry] = "entries"

// An entry is Pending, or one of these.
const (
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Deleted    Status = "deleted"
)

// Entry is a task that was put on the list, as against one that a run began with.
type Entry struct {
	ID          int    `json:"id"`
	Subject     string `json:"subject"`
	Description string `json:"description,omitempty"`
	ActiveForm  string `json:"active_form,omitempty"`
	// Metadata's values are JSON texts.
	Metadata map[string]string `json:"metadata,omitempty"`
	Creator  Party             `json:"creator"`
	// Todo is set for one that TodoWrite made, and may remove.
	Todo bool `json:"todo,omitempty"`
	// BlockedBy holds entries' numbers, and RUN/ID for the tasks of runs.
	BlockedBy []string `json:"blocked_by,omitempty"`

	Status  Status    `json:"status"`
	Owner   Party     `json:"owner"`
	Claimed time.Time `json:"claimed"`
	// Landings counts the changes that the owner had landed when it completed the entry.
	Landings int `json:"landings,omitempty"`
	// Done is set once the entry no longer blocks others.
	Done bool `json:"done,omitempty"`

	Type    string `json:"type,omitempty"`
	Model   string `json:"model,omitempty"`
	Command string `json:"command,omitempty"`
	Check   string `json:"check,omitempty"`
	// CommandBy and CheckBy wrote those, and alone may have them run.
	CommandBy Address `json:"command_by,omitempty"`
	CheckBy   Address `json:"check_by,omitempty"`
	// Handover is set while the entry is being made a task, whose Spec has the same. Task is then that task.
	Handover string  `json:"handover,omitempty"`
	Task     Address `json:"task,omitempty"`

	// FirstCall made the entry and LastCall changed it, so that a repeat of either changes nothing.
	FirstCall string    `json:"first_call,omitempty"`
	LastCall  string    `json:"last_call,omitempty"`
	Updated   time.Time `json:"updated"`
}
