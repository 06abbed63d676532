package record

import (
	"time"

	"coppice/configs"
	"coppice/messaging"
	"coppice/scheduler"
)

// Only the jobs service writes these.
const (
	// Jobs holds each job's definitions under its id. The last is in force.
	Jobs messaging.Journal[Job] = "jobs"
	// JobSteps holds each job's progress and history under its id.
	JobSteps messaging.Journal[JobStep] = "job_steps"
	// JobCosts holds what firings spent, under the day as YYYYMMDD.
	JobCosts messaging.Journal[JobCost] = "job_costs"
)

// Manual is the schedule of a job that has no slots, and fires only when asked.
const Manual = "@manual"

// Job is a request that is made again and again. It holds no environment.
type Job struct {
	ID      string            `json:"id"`
	Name    string            `json:"name"`
	Cron    string            `json:"cron"`
	TZ      string            `json:"tz"`
	Once    bool              `json:"once,omitempty"`
	CatchUp scheduler.CatchUp `json:"catch_up"`
	Overlap scheduler.Overlap `json:"overlap"`
	// Since is when the job got this schedule. No earlier slot is its own.
	Since time.Time `json:"since"`

	Goal  string `json:"goal,omitempty"`
	Agent string `json:"agent,omitempty"`
	// File is the task file on disk, and Path its place in the repository if it has one.
	File       string        `json:"file,omitempty"`
	Path       string        `json:"path,omitempty"`
	Timeout    time.Duration `json:"timeout,omitempty"`
	Review     bool          `json:"review,omitempty"`
	Unattended bool          `json:"unattended,omitempty"`
	// Recipe names a built-in task file, in place of File. Inputs is for either.
	Recipe string            `json:"recipe,omitempty"`
	Inputs map[string]string `json:"inputs,omitempty"`
	// Flags is as in Settings.
	Flags map[string][]string `json:"overrides,omitempty"`

	// Clone is where a person added the job, on a cluster.
	Clone string `json:"clone,omitempty"`
	// Author is nil for a person's job. Declared is set for one from the repository's file.
	Author   *Author `json:"author,omitempty"`
	Declared bool    `json:"declared,omitempty"`
}

// By says who made the job.
func (j Job) By() string {
	switch {
	case j.Author != nil:
		return j.Author.Name
	case j.Declared:
		return configs.FileName
	}
	return "user"
}

// Occasion is what a firing's commands are told. It is stored with the run, which may be resumed by hand.
type Occasion struct {
	Due time.Time `json:"due"`
	// Payload is the file with the body of the request that started it, if one did.
	Payload    string `json:"payload,omitempty"`
	LastRun    string `json:"last_run,omitempty"`
	LastStatus Status `json:"last_status,omitempty"`
}

// JobVariables returns what a firing adds to whichever environment its run is lent.
func (r Run) JobVariables() []string {
	if r.Job == "" {
		return nil
	}
	o := r.Occasion
	return []string{
		"COPPICE_JOB=" + r.Job, "COPPICE_DUE=" + o.Due.Format(time.RFC3339), "COPPICE_PAYLOAD=" + o.Payload,
		"COPPICE_LAST_RUN=" + o.LastRun, "COPPICE_LAST_STATUS=" + string(o.LastStatus),
	}
}

// JobStep is one atomic change to a job: all of its progress, and what its history gains.
type JobStep struct {
	Job    string          `json:"job"`
	Number int             `json:"number"`
	State  scheduler.State `json:"state"`
	// PausedFor says why the job is paused. PausedBefore holds what it was, while the job is not declared.
	PausedFor    string `json:"paused_for,omitempty"`
	PausedBefore string `json:"paused_before,omitempty"`
	// Failures counts those in a row, and Last is the last firing that was not skipped.
	Failures int      `json:"failures,omitempty"`
	Last     *Outcome `json:"last,omitempty"`
	// Lessons are the latest of all firings'.
	Lessons []string `json:"lessons,omitempty"`

	Ended *Outcome `json:"ended,omitempty"`
	// Skipped holds slots of the schedule that Cron and TZ give.
	Skipped []scheduler.Skip `json:"skipped,omitempty"`
	Cron    string           `json:"cron,omitempty"`
	TZ      string           `json:"tz,omitempty"`
}

// Outcome is what became of a slot. Its Run is "" if none was started.
type Outcome struct {
	scheduler.Firing
	Status Status `json:"status"`
	// Reason is one word for why it was skipped or did not succeed, and Detail says more.
	Reason  string   `json:"reason,omitempty"`
	Detail  string   `json:"detail,omitempty"`
	CostUSD float64  `json:"cost_usd,omitempty"`
	Lessons []string `json:"lessons,omitempty"`
}

// JobCost is all that a firing's run has spent. A later one for the same run replaces it.
type JobCost struct {
	Run string  `json:"run"`
	USD float64 `json:"usd"`
}
