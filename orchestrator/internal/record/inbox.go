package record

import "time"

// The kinds of Ask, beside those of agents.Question.
const (
	AskApproval = "approval"
	AskQuestion = "question"
	AskPlan     = "plan"
	AskReview   = "review"
)

// Ask is something that waits, or waited, for a person.
type Ask struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Rule is what approving for the run, or always, would allow.
	Rule    string    `json:"rule,omitempty"`
	Options []string  `json:"options,omitempty"`
	Askers  []Asker   `json:"askers"`
	Asked   time.Time `json:"asked"`
	Answer  *Answer   `json:"answer,omitempty"`
}

// Asker is a tool call that asked, or for a review, a change.
type Asker struct {
	Task int    `json:"task"`
	Call string `json:"call"`
}

// Answer is a person's.
type Answer struct {
	Approved bool `json:"approved"`
	// Text answers a question, or says why something was denied.
	Text string `json:"text,omitempty"`
	// ForRun approves all else that the Ask's rule covers, for the rest of the run.
	ForRun bool      `json:"for_run,omitempty"`
	By     string    `json:"by"`
	Time   time.Time `json:"time"`
}
