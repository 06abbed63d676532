package record

import "time"

// Flow is a task's part in a workflow.
type Flow struct {
	// Inputs holds the task file's inputs, as NAME=value, for the task's commands.
	Inputs []string `json:"inputs,omitempty"`

	// Candidates counts the attempts of which the task takes the best as its own change.
	Candidates int `json:"candidates,omitempty"`
	// Role is set for a task that serves the task Of. Number says which candidate it is, or tries.
	Role   Role   `json:"role,omitempty"`
	Of     string `json:"of,omitempty"`
	Number int    `json:"number,omitempty"`
	// TestTimeout bounds each test of a trial.
	TestTimeout time.Duration `json:"test_timeout,omitempty"`

	// Document is what the agent's last message must hold. Schema is the JSON Schema of a CustomDocument.
	Document Document `json:"document,omitempty"`
	Schema   string   `json:"schema,omitempty"`
	// TasksFrom names the task whose document turns this one into a group. Planned is set for the tasks so made.
	TasksFrom string `json:"tasks_from,omitempty"`
	Planned   bool   `json:"planned,omitempty"`
	// SendsBack names the task or group whose agents get the failures of a ReportDocument.
	SendsBack string `json:"sends_back,omitempty"`
}

// Role is what a task does for one that has candidates. Its own work never enters the queue.
type Role string

// The roles.
const (
	Candidate Role = "candidate"
	Tester    Role = "tester"
	Trial     Role = "trial"
)

// Document is a kind of hand-over.
type Document string

// The kinds of document.
const (
	CustomDocument Document = "custom"
	TasksDocument  Document = "tasks"
	TestsDocument  Document = "tests"
	ReportDocument Document = "report"
)

// Standing is how one candidate fared.
type Standing struct {
	ID     string `json:"id"`
	Type   string `json:"type,omitempty"`
	Model  string `json:"model,omitempty"`
	Runner string `json:"runner,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Out says why it was not ranked.
	Out    string   `json:"out,omitempty"`
	Passed []string `json:"passed,omitempty"`
	Failed []string `json:"failed,omitempty"`
	// Group numbers those that passed the same tests, from 1 for the best.
	Group  int  `json:"group,omitempty"`
	Score  int  `json:"score,omitempty"`
	Chosen bool `json:"chosen,omitempty"`
}
