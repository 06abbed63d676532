package protocol

import "coppice/messaging"

// Cluster tells a command on the daemon's machine how to reach the project's records.
type Cluster struct {
	Access messaging.Access `json:"access"`
	// Standby is set while the orchestrator is another, to which requests must go.
	Standby bool `json:"standby"`
}

// StillHere keeps a session live whose process the orchestrator cannot see.
const StillHere messaging.Endpoint[LeaveRequest, None] = "agent.here"
