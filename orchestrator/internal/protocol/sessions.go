package protocol

import (
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// What sessions ask about their worktrees and runs.
const (
	EnterWorktree messaging.Endpoint[EnterRequest, SessionWorktree] = "agent.worktree.enter"
	ExitWorktree  messaging.Endpoint[ExitRequest, SessionWorktree]  = "agent.worktree.exit"
	// CheckWorktree takes what has landed out of the worktree. Dir is "" if there is none.
	CheckWorktree messaging.Endpoint[Holder, SessionWorktree] = "agent.worktree.check"
	// ReportRun mails a session how a run that it stopped waiting for ends.
	ReportRun messaging.Endpoint[ReportRequest, None] = "agent.report"
)

// Holder is a session that has, or wants, a worktree.
type Holder struct {
	Address record.Address `json:"address"`
	// PID is the session's process, and Program the user's, which may outlive it and go on writing.
	PID     int `json:"pid"`
	Program int `json:"program"`
}

// EnterRequest returns the session's worktree, first making it if need be.
type EnterRequest struct {
	Holder
	// ID and Name make the name of the branch for work that is kept, as a run's id and a task's do.
	ID      string                `json:"id"`
	Name    string                `json:"name"`
	Target  worktree.Target       `json:"target"`
	Setup   worktree.Setup        `json:"setup"`
	Confine *worktree.Confinement `json:"confine"`
	Env     []string              `json:"env"`
}

// ExitAction says what becomes of a worktree's work.
type ExitAction string

// The actions.
const (
	Keep   ExitAction = "keep"
	Remove ExitAction = "remove"
	Land   ExitAction = "land"
)

// ExitRequest empties the session's worktree, or for Land readies its work for the queue.
type ExitRequest struct {
	Holder
	Call    string     `json:"call"`
	Action  ExitAction `json:"action"`
	Discard bool       `json:"discard"`
	// Run is the id of the run that the caller will start for Land.
	Run     string `json:"run"`
	Message string `json:"message"`
}

// SessionWorktree says how a session's worktree stands.
type SessionWorktree struct {
	Dir    string          `json:"dir"`
	Base   string          `json:"base"`
	Target worktree.Target `json:"target"`
	// Paths are those of the work that it holds.
	Paths  []string `json:"paths"`
	Branch string   `json:"branch"`
	// Run lands its work, or has just done so. With a Spec, the caller is to start it.
	Run  string       `json:"run"`
	Spec *record.Spec `json:"spec"`
}

// ReportRequest names a run of one task, and the session to tell.
type ReportRequest struct {
	Address record.Address `json:"address"`
	Run     string         `json:"run"`
}
