package orchestrator

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"coppice/configs"
	"coppice/orchestrator/internal/jobs"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/scheduler"
)

// Job is a request that the daemon makes on a schedule.
type Job struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Cron string `json:"cron"`
	TZ   string `json:"tz"`
	// Next is nil when no slot will fire.
	Next *time.Time `json:"next"`
	// Words is the schedule in English.
	Words string `json:"words"`
	// Status is active, paused, or finished for a job that has fired its once.
	Status    string `json:"status"`
	PausedFor string `json:"paused_for,omitempty"`
	Once      bool   `json:"once"`
	CatchUp   string `json:"catch_up"`
	Overlap   string `json:"overlap"`
	Goal      string `json:"goal,omitempty"`
	File      string `json:"file,omitempty"`
	Recipe    string `json:"recipe,omitempty"`
	// Agent, Review and Timeout are as for a run. Timeout is such as "1h30m".
	Agent   string `json:"agent,omitempty"`
	Review  bool   `json:"review,omitempty"`
	Timeout string `json:"timeout,omitempty"`
	// Inputs are those of the file or the recipe.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Flags holds the settings that the job was given, by flag.
	Flags map[string][]string `json:"flags,omitempty"`
	// By is "user", ".coppice.yaml", or the agent or session that made the job.
	By string `json:"by"`
	// Running is the run of the firing that is going on.
	Running string `json:"running,omitempty"`
	Last    *Slot  `json:"last,omitempty"`
}

// Slot is a time at which a job was due or was asked to run, and what came of it.
type Slot struct {
	Time time.Time `json:"slot"`
	// Run is "" if none was started.
	Run string `json:"run"`
	// Status is a run's, or Queued or Skipped.
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Lessons are what its agents drew from red gates. Later firings are told them.
	Lessons []string `json:"lessons,omitempty"`
	// Trigger says who asked for a firing outside the schedule.
	Trigger string  `json:"trigger,omitempty"`
	CostUSD float64 `json:"cost_usd,omitempty"`
}

func jobOf(view protocol.JobView) Job {
	j := view.Job
	job := Job{
		ID: j.ID, Name: j.Name, Cron: j.Cron, TZ: j.TZ, Words: view.Words, Status: view.Status, PausedFor: view.PausedFor,
		Once: j.Once, CatchUp: string(j.CatchUp), Overlap: string(j.Overlap), Goal: j.Goal, File: cmp.Or(j.Path, j.File),
		Recipe: j.Recipe, Agent: j.Agent, Review: j.Review, Inputs: j.Inputs, Flags: j.Flags, By: j.By(), Running: view.Running,
	}
	if j.Timeout > 0 {
		job.Timeout = configs.Duration(j.Timeout).String()
	}
	if !view.Next.IsZero() {
		job.Next = &view.Next
	}
	if view.Last != nil {
		job.Last = new(slotOf(*view.Last))
	}
	return job
}

func slotOf(o record.Outcome) Slot {
	return Slot{Time: o.Slot, Run: o.Run, Status: Status(o.Status), Reason: o.Reason, Detail: o.Detail, Trigger: o.Trigger, CostUSD: o.CostUSD, Lessons: o.Lessons}
}

// NextSlots returns a schedule's first n slots after a time. The zone's default is the one of env, or the system's.
func NextSlots(expression, zone string, env []string, after time.Time, n int) (slots []time.Time, err error) {
	if zone == "" {
		if zone, err = scheduler.LocalZone(env); err != nil {
			return nil, badInput(err)
		}
	}
	schedule, err := scheduler.Parse(expression, zone)
	if err != nil {
		return nil, badInput(err)
	}
	slots = []time.Time{}
	for range n {
		if after = schedule.Next(after); after.Year() > 9999 { // RFC 3339 cannot write it
			break
		}
		slots = append(slots, after)
	}
	return slots, nil
}

// checkDeclared finds mistakes in the schedules of declared jobs, which configs cannot read.
func (c *Client) checkDeclared() error {
	config, _, err := configs.Load(configs.Sources{Root: c.place.Root, Env: c.options.Env, Trusted: true})
	for _, declared := range config.Jobs {
		if _, mistake := jobs.Tidy(new(jobs.Declared(declared, c.place.Root)), c.options.Env); mistake != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", declared.Source, mistake))
		}
	}
	return badInput(err)
}
