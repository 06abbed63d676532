package record

import "time"

// The kinds of Event.
const (
	RunEvent    = "run"
	TaskEvent   = "task"
	GateEvent   = "gate"
	InboxEvent  = "inbox"
	NoticeEvent = "notice"
)

// The statuses of gate and inbox events, besides Running, Failed and Waiting.
const (
	Passed   Status = "passed"
	Approved Status = "approved"
	Denied   Status = "denied"
	Answered Status = "answered"
)

// Event is a change of status. It is stored with the update that made it, and needs no other to be understood.
type Event struct {
	Time   time.Time `json:"time"`
	Kind   string    `json:"kind"`
	Status Status    `json:"status,omitempty"`
	// ID is a task's or an inbox entry's.
	ID string `json:"id,omitempty"`
	// Tasks are those in a gate run, or those that asked.
	Tasks  []string `json:"tasks,omitempty"`
	Reason Reason   `json:"reason,omitempty"`
	Text   string   `json:"text,omitempty"`
	Commit string   `json:"commit,omitempty"`
	Branch string   `json:"branch,omitempty"`
	Log    string   `json:"log,omitempty"`
	// CostUSD is the run's or the task's so far.
	CostUSD float64 `json:"cost_usd,omitempty"`
}
