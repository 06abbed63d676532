package protocol

import (
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// What an agent hands over beside its change.
const (
	ReportFindings messaging.Endpoint[FindingsRequest, None] = "worker.findings"
	// GiveUp ends the task, and cancels its attempt.
	GiveUp messaging.Endpoint[TextRequest, None] = "worker.giveup"
)

// FindingsRequest stores a report, unless its call has done so.
type FindingsRequest struct {
	Attempt  record.AttemptRef `json:"attempt"`
	Call     string            `json:"call"`
	Findings []record.Finding  `json:"findings"`
}

// TextRequest is something that an agent has to say.
type TextRequest struct {
	Attempt record.AttemptRef `json:"attempt"`
	Text    string            `json:"text"`
}
