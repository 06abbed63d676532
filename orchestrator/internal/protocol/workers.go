package protocol

import (
	"time"

	"coppice/agents"
	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// Work holds the attempts that wait for a worker.
const Work messaging.WorkQueue[record.AttemptRef] = "attempts"

// What workers say to the orchestrator. An attempt that is not the task's
// current one gets a messaging.Refusal.
const (
	Claim    messaging.Endpoint[record.AttemptRef, Lease]  = "worker.claim"
	Underway messaging.Endpoint[record.AttemptRef, None]   = "worker.underway"
	Spawn    messaging.Endpoint[SpawnRequest, SpawnReply]  = "worker.spawn"
	Ask      messaging.Endpoint[AskRequest, agents.Answer] = "worker.ask"
	MaySleep messaging.Endpoint[record.AttemptRef, bool]   = "worker.maysleep"
	Finish   messaging.Endpoint[Result, None]              = "worker.finish"
	Activity messaging.Topic[ActivityNotice]               = "worker.activity"
)

// What is said to the worker that holds an attempt.
const (
	Cancel messaging.Topic[record.AttemptRef]                     = "attempt.cancel"
	Peek   messaging.Endpoint[record.AttemptRef, worktree.Change] = "attempt.peek"
)

// Lease is all that a worker needs for one attempt, but the environment.
type Lease struct {
	Spec    record.Spec           `json:"spec"`
	State   record.State          `json:"state"`
	Config  configs.Config        `json:"config"`
	Landing worktree.Target       `json:"landing"`
	Confine *worktree.Confinement `json:"confine"`
	Plan    bool                  `json:"plan"`
	// Needs holds the first results of the tasks that it needed, and MoreNeeds counts the rest.
	Needs     []NeedResult `json:"needs"`
	MoreNeeds int          `json:"more_needs"`
	// Awaited is set when somebody will be given the result, which for a command is the end of its output.
	Awaited bool   `json:"awaited"`
	Root    string `json:"root"`
	// Guest is set for a run from another clone than the worker's, which the worker may turn down.
	Guest bool `json:"guest"`
	// Contest is set for a trial, and for a task that has chosen among candidates.
	Contest Contest `json:"contest"`
}

// NeedResult is how a needed task ended.
type NeedResult struct {
	ID     string `json:"id"`
	Fate   string `json:"fate"`
	Result string `json:"result"`
}

// ActivityNotice says what an attempt is doing. Empty fields have not changed.
type ActivityNotice struct {
	Attempt record.AttemptRef `json:"attempt"`
	Text    string            `json:"text"`
	Dir     string            `json:"dir"`
	// Idle goes with Text. It says that the model has finished, and waits in its slot.
	Idle bool `json:"idle"`
	// Usage is the task's total so far.
	Usage *agents.Usage `json:"usage"`
}

// SpawnRequest makes a child, unless its call made one already. It is answered
// when the child has ended and the parent may work again.
type SpawnRequest struct {
	Parent record.AttemptRef `json:"parent"`
	Spec   record.Spec       `json:"spec"`
}

// SpawnReply says how a child ended.
type SpawnReply struct {
	ID    string       `json:"id"`
	State record.State `json:"state"`
}

// AskRequest is answered when a person has answered, and the agent may work again.
type AskRequest struct {
	Attempt  record.AttemptRef `json:"attempt"`
	Question agents.Question   `json:"question"`
}

// Outcome says how an attempt ended.
type Outcome int

const (
	// Finished work goes to the queue.
	Finished Outcome = iota
	// Rejected work goes back to its author, if that is a model.
	Rejected
	// Failed ends the task.
	Failed
	// Mishap is nobody's fault: the task is tried again after a pause.
	Mishap
	// Cancelled answers a Cancel.
	Cancelled
	// Asleep work is kept for when its agent wakes.
	Asleep
	// Paused work waits for the end of its runner's usage limit.
	Paused
	// Declined leaves the task to another worker.
	Declined
)

// Result ends an attempt. Its slot is free, and what it left is pinned.
type Result struct {
	Attempt record.AttemptRef `json:"attempt"`
	Outcome Outcome           `json:"outcome"`
	Reason  record.Reason     `json:"reason"`
	Detail  string            `json:"detail"`
	Work    worktree.Change   `json:"work"`
	// Upload is that of Work's Parcel.
	Upload string `json:"upload"`
	// Unpinned is set when Work could not be read from the slot.
	Unpinned bool     `json:"unpinned"`
	Paths    []string `json:"paths"`
	Message  string   `json:"message"`
	Denied   []string `json:"denied"`
	Passed   []string `json:"passed"`
	// Until is when a Paused task may be tried again.
	Until     time.Time     `json:"until"`
	LastWords string        `json:"last_words"`
	Usage     *agents.Usage `json:"usage"`
}
