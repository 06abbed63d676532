package protocol

import "coppice/agents"

// Reach is how much an agent or a session can change unasked. A model's mail resumes nobody who reaches further.
type Reach int

// The reaches, the least first.
const (
	ReadsOnly Reach = iota
	Confined
	Unconfined
)

// ReachOf returns that of an authority.
func ReachOf(a agents.Authority) Reach {
	switch {
	case a.Planning || a.ReadOnly:
		return ReadsOnly
	case a.Mode == "bypassPermissions":
		return Unconfined
	}
	return Confined
}
