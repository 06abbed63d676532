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
	// Learn stores the lesson of a red gate.
	Learn         messaging.Endpoint[TextRequest, None]                    = "worker.learn"
	LeaveNote     messaging.Endpoint[TextRequest, None]                    = "worker.note"
	KeepArtifact  messaging.Endpoint[ArtifactRequest, record.Artifact]     = "worker.artifact.keep"
	ListArtifacts messaging.Endpoint[record.AttemptRef, []record.Artifact] = "worker.artifact.list"
	// ReadArtifact takes an id, and replies with the start of the content.
	ReadArtifact messaging.Endpoint[TextRequest, []byte] = "worker.artifact.read"
)

// DismissNote takes a note's id out of the inbox.
const DismissNote messaging.Endpoint[string, None] = "person.dismiss"

// ArtifactRequest keeps a file. The orchestrator fills in what identifies and measures it.
type ArtifactRequest struct {
	Attempt  record.AttemptRef `json:"attempt"`
	Artifact record.Artifact   `json:"artifact"`
	// Replaces is the id of an artifact of the same task, whose name is then kept.
	Replaces string `json:"replaces"`
	Content  []byte `json:"content"`
}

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
