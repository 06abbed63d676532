// Package record is the stored form of runs and tasks. A field may be added;
// renaming or redefining one needs a new Format and a migration.
package record

import (
	"fmt"
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/worktree"
)

// Format is the version of everything under the store's folder.
const Format = 1

// EveryKey matches all the keys of a journal.
const EveryKey = ">"

const (
	// Runs holds each run's updates under its id. Only the engine writes it.
	Runs messaging.Journal[Update] = "runs"
	// Transcripts holds each task's transcript under TaskRef.Key.
	Transcripts messaging.Journal[[]agents.Entry] = "transcripts"
)

// Update is one atomic change to a run. Replaying a run's updates rebuilds it.
type Update struct {
	Run Run `json:"run"`
	// Settings is set when the run starts or resumes.
	Settings *Settings     `json:"settings,omitempty"`
	Specs    map[int]Spec  `json:"specs,omitempty"`
	States   map[int]State `json:"states,omitempty"`
	Asks     map[int]Ask   `json:"asks,omitempty"`
	Notices  []Notice      `json:"notices,omitempty"`
	Events   []Event       `json:"events,omitempty"`
	Reports  []Report      `json:"reports,omitempty"`
}

// Kind says what a run was started from.
type Kind string

// The kinds of run.
const (
	FromGoal     Kind = "goal"
	FromFile     Kind = "file"
	FromBranches Kind = "land"
	FromUndo     Kind = "undo"
)

// Run is what is known of a run as a whole.
type Run struct {
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Title  string `json:"title"`
	Target string `json:"target"`
	// Landing is where the queue lands: the target, or a branch of the run's own.
	Landing worktree.Target `json:"landing"`
	// Root is the checkout whose files set agents' authority.
	Root string `json:"root,omitempty"`
	// Plan starts agents in plan mode, Review holds every change for a person, and
	// Unattended denies whatever would wait for one.
	Plan       bool `json:"plan,omitempty"`
	Review     bool `json:"review,omitempty"`
	Unattended bool `json:"unattended,omitempty"`
	// Job names the job that the run is a firing of.
	Job      string   `json:"job,omitempty"`
	Occasion Occasion `json:"occasion,omitzero"`
	// Author is set for a run that a model or a session asked for.
	Author *Author `json:"author,omitempty"`
	// MailBefore is the last message that is older than the run.
	MailBefore messaging.Position `json:"mail_before,omitempty"`
	// Origin is the commit at which the run began.
	Origin   string    `json:"origin"`
	Status   Status    `json:"status"`
	Stopping bool      `json:"stopping,omitempty"`
	Started  time.Time `json:"started"`
	// Activated is when the run started or was last resumed.
	Activated time.Time `json:"activated"`
	Ended     time.Time `json:"ended"`
	Deadline  time.Time `json:"deadline"`
	GateRuns  int       `json:"gate_runs,omitempty"`
	// Landings counts landed changes, and so gives each its Order.
	Landings    int          `json:"landings,omitempty"`
	Tasks       int          `json:"tasks"`
	Usage       agents.Usage `json:"usage"`
	PullRequest string       `json:"pull_request,omitempty"`
}

// HasOwnBranch reports whether the run lands beside its target, not on it.
func (r Run) HasOwnBranch() bool { return r.Landing.Branch != r.Target }

// Notice is something that whoever follows a run should know.
type Notice struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// Spec says what a task is to do.
type Spec struct {
	ID string `json:"id"`
	// Group is the id before `each`; needing it needs all its tasks.
	Group   string   `json:"group,omitempty"`
	Item    string   `json:"item,omitempty"`
	Needs   []string `json:"needs,omitempty"`
	Command string   `json:"command,omitempty"`
	Prompt  string   `json:"prompt,omitempty"`
	Type    string   `json:"type,omitempty"`
	// Coordinates is set for a run's coordinator, whose type no file can replace.
	Coordinates bool          `json:"coordinates,omitempty"`
	Model       string        `json:"model,omitempty"`
	Runner      string        `json:"runner,omitempty"`
	Check       string        `json:"check,omitempty"`
	Timeout     time.Duration `json:"timeout,omitempty"`
	// Labels are those that the task's worker must have.
	Labels []string `json:"labels,omitempty"`
	// Paths makes the task's worktree sparse, in place of those of its type.
	Paths []string `json:"paths,omitempty"`
	// Message is the commit's, when the user gave one; Subject is the fallback.
	Message string `json:"message,omitempty"`
	Subject string `json:"subject,omitempty"`
	Spawn   *Spawn `json:"spawn,omitempty"`
	Given   *Given `json:"given,omitempty"`
	// Review is the type of agent that judges the task's change, in place of the run's. Judges is that change, for such an agent.
	Review string           `json:"review,omitempty"`
	Judges *worktree.Change `json:"judges,omitempty"`
	// Lessons come from earlier firings of the run's job.
	Lessons []string `json:"lessons,omitempty"`
	// Briefing follows the prompt, and unlike it never goes into a pull request.
	Briefing string `json:"briefing,omitempty"`
	// Author is set for a task that a model or a session made, which has that authority.
	Author *Author `json:"author,omitempty"`
	// Handover is that of the Entry from which the task was made.
	Handover string `json:"handover,omitempty"`
	Flow     Flow   `json:"flow,omitzero"`
}

// ByModel reports whether the task's change holds what a model wrote or chose to run.
func (s Spec) ByModel() bool {
	return s.Prompt != "" || s.Author != nil || s.Flow.Role == Trial || s.Given != nil && s.Given.ByModel
}

// Author is the agent or session that made a task or a job.
type Author struct {
	Name      string           `json:"name"`
	Address   Address          `json:"address"`
	Authority agents.Authority `json:"authority"`
	// Runner is that of a job's author, if it was not its run's. Another might allow more.
	Runner string `json:"runner,omitempty"`
	// Waits is set if the author's call returns the ending, which is then not mailed.
	Waits bool `json:"waits,omitempty"`
}

// Address names a mailbox, by generated ids alone.
type Address string

// SessionAddress returns the address of the session with a generated id.
func SessionAddress(id string) Address { return Address("session." + id) }

// Spawn ties a child to the tool call that made it.
type Spawn struct {
	Parent int    `json:"parent"`
	Call   string `json:"call"`
	Depth  int    `json:"depth"`
	// Authority is the parent's when it made the call.
	Authority agents.Authority `json:"authority"`
	// Snapshot is the parent's work in progress, where a read-only child starts.
	Snapshot string `json:"snapshot,omitempty"`
	// Background is set when the call did not wait, so that the parent is told by mail.
	Background bool `json:"background,omitempty"`
}

// Given is a change that exists already, and needs only the queue.
type Given struct {
	Change worktree.Change `json:"change"`
	Author string          `json:"author,omitempty"`
	// ByModel is set for the kept branch of a model's task.
	ByModel bool `json:"by_model,omitempty"`
	// Bundle names the blob in which it came from another clone.
	Bundle string `json:"bundle,omitempty"`
	// Branch holds the change, so that it needs no branch of ours if it fails.
	Branch string `json:"branch,omitempty"`
	// Paths is set when no person asked for the landing, which may then be held for one.
	Paths []string `json:"paths,omitempty"`
}

// State says how far a task has come.
type State struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Dropped is set when a corrected file no longer has the task, which then does not count.
	Dropped bool `json:"dropped,omitempty"`
	// Halt is the ending that was ordered for a task that is still winding down.
	Halt *Ending `json:"halt,omitempty"`

	// Attempt numbers the leases given out. A result under an older one is refused.
	Attempt int `json:"attempt,omitempty"`
	// Worker has, or had, the last of them. It is "" for the daemon's own.
	Worker string `json:"worker,omitempty"`
	// Lost holds those that ended with no result. Work that comes of them after all is put on a branch.
	Lost []int `json:"lost,omitempty"`
	// Underway is the last attempt in which a model took over the worktree.
	Underway int `json:"underway,omitempty"`
	// Returns counts the times that the change went back; Mishaps, the crashes and false starts.
	Returns  int          `json:"returns,omitempty"`
	Mishaps  int          `json:"mishaps,omitempty"`
	Feedback agents.Input `json:"feedback"`
	// Interrupted work carries on from its own base, not from the tip.
	Interrupted bool `json:"interrupted,omitempty"`
	// Clashed is set while the task needs a turn on Paths.
	Clashed bool     `json:"clashed,omitempty"`
	Paths   []string `json:"paths,omitempty"`

	Work    worktree.Change `json:"work"`
	Message string          `json:"message,omitempty"`
	// Unpinned is set when the last attempt's files are still in its slot. The next daemon pins them.
	Unpinned bool `json:"unpinned,omitempty"`
	// Unjudged is set while Work is finished, and no fault has been found with it.
	Unjudged bool   `json:"unjudged,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Order    int    `json:"order,omitempty"`
	Branch   string `json:"branch,omitempty"`
	// KeptCommit is the unlanded work that Coppice last put on the branch KeptOn.
	KeptOn     string `json:"kept_on,omitempty"`
	KeptCommit string `json:"kept_commit,omitempty"`
	GateLog    string `json:"gate_log,omitempty"`

	// Asleep tells a task that is Waiting for mail or its Wakeup from one held for review.
	Asleep bool    `json:"asleep,omitempty"`
	Wakeup *Wakeup `json:"wakeup,omitempty"`
	// Woken is the Seq of the last message that has set the agent to work.
	Woken uint64 `json:"woken,omitempty"`
	// Revived is set once mail has resumed the finished agent. Earlier holds what it had landed by then.
	Revived bool      `json:"revived,omitempty"`
	Earlier []Landing `json:"earlier,omitempty"`
	// Notify asked to be told of the next ending, and Unreported have yet to be told of the last.
	Notify     []Address `json:"notify,omitempty"`
	Unreported []Address `json:"unreported,omitempty"`
	// Dismissed is set when an agent stopped a task of its own, which then does not count.
	Dismissed bool `json:"dismissed,omitempty"`

	// InReview is the attempt whose finished work has yet to get its reviewer's verdict.
	InReview int `json:"in_review,omitempty"`
	// Lessons are what the agent drew from red gates.
	Lessons []string `json:"lessons,omitempty"`

	// Passed names the tests that a trial saw pass. Standings is set once a task has ranked its candidates.
	Passed    []string   `json:"passed,omitempty"`
	Standings []Standing `json:"standings,omitempty"`

	// Denied holds the rules that would have allowed calls about which nobody could be asked.
	Denied  []string     `json:"denied,omitempty"`
	Result  string       `json:"result,omitempty"`
	Usage   agents.Usage `json:"usage"`
	Started time.Time    `json:"started"`
	Ended   time.Time    `json:"ended"`
}

// Landing is a change that has landed.
type Landing struct {
	Commit string `json:"commit"`
	Order  int    `json:"order"`
}

// Ending is how a task ends.
type Ending struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Failure returns the ending of a task that failed.
func Failure(reason Reason, detail string) Ending {
	return Ending{Status: Failed, Reason: reason, Detail: detail}
}

// TaskRef names a task by generated ids alone.
type TaskRef struct {
	Run  string `json:"run"`
	Task int    `json:"task"`
}

// Key names the task in a journal.
func (r TaskRef) Key() string { return fmt.Sprintf("%s.%d", r.Run, r.Task) }

// Address is that of the task's agent.
func (r TaskRef) Address() Address { return Address(r.Key()) }

// Pins is the prefix of the names of the task's pins.
func (r TaskRef) Pins() string { return fmt.Sprintf("%s/%d/", r.Run, r.Task) }

// GivenPin names the pin of a commit that a run was given to land.
func GivenPin(run, commit string) string { return run + "/given/" + commit }

// AttemptRef names one lease on a task.
type AttemptRef struct {
	TaskRef
	Attempt int `json:"attempt"`
}

// Pin names the pin of what the attempt left.
func (r AttemptRef) Pin() string { return fmt.Sprintf("%s%d", r.Pins(), r.Attempt) }

// ChangeID is the attempt's change, in the queue and in the commit's trailer.
func (r AttemptRef) ChangeID() string { return fmt.Sprintf("%s-%d-%d", r.Run, r.Task, r.Attempt) }
