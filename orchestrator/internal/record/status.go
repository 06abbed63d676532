package record

// Status is a run's or a task's.
type Status string

// A run is Running, Succeeded, Failed or Stopped. A task is anything but Succeeded.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Queued    Status = "queued"
	Landed    Status = "landed"
	Done      Status = "done"
	Kept      Status = "kept"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Stopped   Status = "stopped"
)

// Good reports whether the status is a successful end.
func (s Status) Good() bool { return s == Landed || s == Done || s == Kept || s == Succeeded }

// Final reports whether only `resume`, or mail to the agent, can change the status.
func (s Status) Final() bool { return s.Good() || s == Failed || s == Skipped || s == Stopped }

// Reason says why a task failed.
type Reason string

// The reasons.
const (
	ReasonCommand  Reason = "command"
	ReasonConflict Reason = "conflict"
	ReasonGate     Reason = "gate"
	ReasonSetup    Reason = "setup"
	ReasonTimeout  Reason = "timeout"
	ReasonTurns    Reason = "turns"
	ReasonBudget   Reason = "budget"
	ReasonModel    Reason = "model"
	ReasonHook     Reason = "hook"
	ReasonRemote   Reason = "remote"
	ReasonReview   Reason = "review"
	// ReasonSystem is for git, the disk or the daemon failing again and again.
	ReasonSystem Reason = "system"
	// ReasonDocument is for an agent that kept handing over a document that was not valid.
	ReasonDocument Reason = "document"
	// ReasonKey is of a task that was stopped, not failed, for want of its model's key.
	ReasonKey Reason = "key"
)

// Reasons lists them all.
var Reasons = []Reason{
	ReasonCommand, ReasonConflict, ReasonGate, ReasonSetup, ReasonTimeout, ReasonTurns, ReasonBudget,
	ReasonModel, ReasonHook, ReasonRemote, ReasonReview, ReasonSystem, ReasonDocument,
}
