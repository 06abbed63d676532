package orchestrator

import (
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Status is a run's or a task's. Later releases may add more.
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

// Final reports whether only Resume can change the status.
func (s Status) Final() bool { return record.Status(s).Final() }

// Good reports whether the status is a successful end.
func (s Status) Good() bool { return record.Status(s).Good() }

// Summary is a run without its tasks.
type Summary struct {
	ID     string `json:"run"`
	Status Status `json:"status"`
	Title  string `json:"title"`
	Target string `json:"target"`
	// Job names the job that the run is a firing of.
	Job string `json:"job,omitempty"`
	// Branch is the run's own, under `land: branch` and `land: pr`.
	Branch      string    `json:"branch,omitempty"`
	PullRequest string    `json:"pull_request,omitempty"`
	GateRuns    int       `json:"gate_runs"`
	CostUSD     float64   `json:"cost_usd"`
	Usage       Usage     `json:"usage"`
	Started     time.Time `json:"started"`
	Ended       time.Time `json:"ended,omitzero"`
}

// Usage counts a run's tokens.
type Usage struct {
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	// Unpriced is set when the cost leaves out a model whose price is not known.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Run is one request and its tasks.
type Run struct {
	Summary
	// Gate is "" when changes land untested.
	Gate string `json:"gate"`
	// Result is the last message of the agent that was given the goal.
	Result  string   `json:"result"`
	Tasks   []Task   `json:"tasks"`
	Notices []string `json:"notices,omitempty"`
	// Inbox holds what waits for a person.
	Inbox []InboxEntry `json:"inbox,omitempty"`
	// Denied holds the rules that would have allowed the calls that needed approval and did not get it.
	Denied []string `json:"denied,omitempty"`
}

// Task is one unit of work. Its agent has the same name.
type Task struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Reason is set for a failed task, and for one that was stopped for want of a key;
	// Detail tells more of how a task ended.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Branch holds work that is not on the target.
	Branch  string `json:"branch,omitempty"`
	GateLog string `json:"gate_log,omitempty"`
	// Type is the agent's, or "" when no model takes part.
	Type   string `json:"type,omitempty"`
	Parent string `json:"parent,omitempty"`
	// Worker is the one that has, or last had, the task. It is "" for the daemon's own.
	Worker string `json:"worker,omitempty"`
	// Activity says what an unfinished task does or waits for.
	Activity string    `json:"activity,omitempty"`
	Result   string    `json:"result,omitempty"`
	Attempts int       `json:"attempts"`
	CostUSD  float64   `json:"cost_usd,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Ended    time.Time `json:"ended,omitzero"`
	// Candidates is set once the task has ranked them.
	Candidates []Candidate `json:"candidates,omitempty"`
}

func summarize(r record.Run) Summary {
	summary := Summary{
		ID: r.ID, Status: Status(r.Status), Title: r.Title, Target: r.Target, Job: r.Job, PullRequest: r.PullRequest,
		GateRuns: r.GateRuns, CostUSD: r.Usage.CostUSD, Started: r.Started, Ended: r.Ended,
		Usage: Usage{
			InputTokens: r.Usage.InputTokens, OutputTokens: r.Usage.OutputTokens,
			CacheReadTokens: r.Usage.CacheReadTokens, CacheWriteTokens: r.Usage.CacheWriteTokens, Unpriced: r.Usage.Unpriced,
		},
	}
	if r.HasOwnBranch() && (r.Landings > 0 || r.Status == record.Running) {
		summary.Branch = r.Landing.Branch
	}
	return summary
}

func taskOf(view protocol.TaskView) Task {
	s := view.State
	return Task{
		ID: view.ID, Status: Status(s.Status), Reason: string(s.Reason), Detail: s.Detail,
		Commit: s.Commit, Branch: s.Branch, GateLog: s.GateLog, Type: view.Type, Parent: view.Parent,
		Activity: view.Activity, Result: s.Result, Attempts: s.Attempt, CostUSD: s.Usage.CostUSD, Started: s.Started, Ended: s.Ended,
		Candidates: candidatesOf(s.Standings), Worker: s.Worker,
	}
}
