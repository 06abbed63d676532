package orchestrator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"coppice/configs"
	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/jobs"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/scheduler"
)

// JobRequest asks for a job. It keeps the client's flags and COPPICE_* variables.
type JobRequest struct {
	// Request is what each firing runs. Only, Plan and CI do not apply.
	Request
	// Name is generated when empty, and TZ is the user's.
	Name, Cron, TZ string
	// Once ends the job after its first slot.
	Once bool
	// CatchUp is once (the default), skip or all. Overlap is skip (the default), queue or replace.
	CatchUp, Overlap string
	// Replace redefines the job of this name, if there is one, and keeps its history.
	Replace bool
}

// AddJob checks a job as its firings will be checked, and stores it.
func (c *Client) AddJob(ctx context.Context, request JobRequest) (Job, error) {
	if len(request.Only) > 0 || request.Plan || request.CI {
		return Job{}, badInput(errors.New("a job takes none of Only, Plan and CI"))
	}
	env := c.options.Env
	job := record.Job{
		ID: jobs.NewID(), Name: request.Name, Cron: request.Cron, TZ: request.TZ, Once: request.Once,
		CatchUp: scheduler.CatchUp(request.CatchUp), Overlap: scheduler.Overlap(request.Overlap),
		Goal: request.Goal, Agent: request.Agent, Recipe: request.Recipe, Inputs: request.Inputs, Timeout: request.Timeout, Review: request.Review,
		Flags: configs.Overrides(configs.Sources{Env: env, Flags: c.options.Flags}),
	}
	if _, err := jobs.Tidy(&job, env); err != nil {
		return Job{}, badInput(err)
	}
	if err := c.locateTaskFile(&job, request.File); err != nil {
		return Job{}, badInput(err)
	}
	d, err := c.draftJob(ctx, jobs.Firing{Job: job, Run: job.ID, Env: env, Repo: c.repo, Procs: c.procs})
	if err != nil {
		return Job{}, err
	}
	if err := c.checkJobFile(ctx, job, d.taskFile != nil); err != nil {
		return Job{}, err
	}
	var view protocol.JobView
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		job.Clone = c.home.Clone() // which the first connection to a cluster makes
		view, err = protocol.PutJob.Call(ctx, bus, protocol.PutJobRequest{Job: job, Replace: request.Replace, Env: env})
		return err
	})
	if err != nil {
		return Job{}, err
	}
	for _, text := range d.jobWarnings(ctx) {
		c.options.Warn(text)
	}
	return jobOf(view), nil
}

// locateTaskFile follows links, so that the path that is protected is the one that is read.
func (c *Client) locateTaskFile(job *record.Job, name string) (err error) {
	if name == "" {
		return nil
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.options.Dir, name)
	}
	if job.File, err = filepath.Abs(name); err == nil {
		job.File, err = filepath.EvalSymlinks(job.File)
	}
	if err != nil {
		return fmt.Errorf("read the task file: %w", err)
	}
	for _, root := range []string{c.repo.Root(), c.jobsPlace(nil).Root} {
		if path, err := filepath.Rel(root, job.File); err == nil && filepath.IsLocal(path) {
			job.Path = path
			break
		}
	}
	return nil
}

// jobWarnings says what would keep a job from doing as its maker expects.
func (d *draft) jobWarnings(ctx context.Context) []string {
	warnings, config := slices.Concat(d.notices, d.untrusted()), d.config
	if config.Gate == "" {
		warnings = append(warnings, "no gate is set, so the job's changes land untested")
	}
	if upstream, follows := d.upstream(ctx, d.run.Target); follows && config.Land == configs.LandMerge {
		warnings = append(warnings, fmt.Sprintf("the job lands on the local %s, and neither pulls nor pushes it; for that, use --remote %s or --land pr", d.run.Target, upstream.Remote))
	}
	if jobs.UsesModel(d.specs, d.config) && d.config.NATS.URL == "" {
		if err := d.checkUnattendedKey(ctx, d.setting, d.specs); err != nil && d.checkKeys(d.specs, d.options.Env) == nil {
			warnings = append(warnings, "the job has this shell's key only until the daemon ends, and then pauses: "+err.Error())
		} else if err != nil {
			warnings = append(warnings, "the job will pause when it first fires: "+err.Error())
		}
	}
	if !d.service().Installed() {
		warnings = append(warnings, "nothing starts the daemon after a reboot, so jobs would wait for your next command; `coppice daemon install` mends that")
	}
	return warnings
}

// checkUnattendedKey says why a daemon that no shell lent a key would have none.
func (c *Client) checkUnattendedKey(ctx context.Context, s setting, specs []record.Spec) error {
	lent := proc.ProviderKeys(proc.MarkKeys(c.options.Env, s.config.KeyVariables()))
	env, err := authority.Place{Root: c.place.Root, Env: proc.Without(c.options.Env, lent...)}.WithKeys(ctx, c.procs, s.config.Keys)
	if err == nil && s.checkKeys(specs, env) != nil {
		err = errors.New("neither keys.file nor keys.command gives a key for the model")
	}
	return err
}

// Jobs lists the jobs by name. It is also how jobs that were just declared and trusted begin.
func (c *Client) Jobs(ctx context.Context) ([]Job, error) {
	list, err := call(ctx, c, protocol.ListJobs, protocol.None{})
	if standing, err := c.place.Standing(); err == nil { // the daemon names a file's mistakes
		list.Problems = append(list.Problems, setting{standing: standing}.untrusted()...)
	}
	for _, text := range list.Problems {
		c.options.Warn(text)
	}
	all := make([]Job, len(list.Jobs))
	for i, view := range list.Jobs {
		all[i] = jobOf(view)
	}
	return all, err
}

// BeginDeclaredJobs starts the daemon if the repository's file declares jobs that are trusted, and returns their number.
func (c *Client) BeginDeclaredJobs(ctx context.Context) (int, error) {
	s, err := c.load(c.options.Flags)
	if err != nil || len(s.config.Jobs) == 0 {
		return 0, err
	}
	_, err = c.Jobs(ctx)
	return len(s.config.Jobs), err
}

func (c *Client) controlJob(ctx context.Context, name string, action protocol.JobAction) (protocol.JobReply, error) {
	return call(ctx, c, protocol.ControlJob, protocol.ControlJobRequest{Job: name, Action: action, ID: rand.Text(), Env: c.options.Env})
}

// RemoveJob removes a job and its history, and returns it as it was. A run of it goes on.
func (c *Client) RemoveJob(ctx context.Context, name string) (Job, error) {
	reply, err := c.controlJob(ctx, name, protocol.RemoveJob)
	return jobOf(reply.Job), err
}

// PauseJob skips a job's slots until ResumeJob. A run of it goes on.
func (c *Client) PauseJob(ctx context.Context, name string) (Job, error) {
	reply, err := c.controlJob(ctx, name, protocol.PauseJob)
	return jobOf(reply.Job), err
}

// ResumeJob lets a job's slots from now on fire.
func (c *Client) ResumeJob(ctx context.Context, name string) (Job, error) {
	reply, err := c.controlJob(ctx, name, protocol.ResumeJob)
	return jobOf(reply.Job), err
}

// RunJob fires a job now, even a paused one. It returns when the run has started, is queued or cannot start.
func (c *Client) RunJob(ctx context.Context, name string) (Slot, error) {
	reply, err := c.controlJob(ctx, name, protocol.RunJob)
	return slotOf(reply.Firing), err
}

// JobHistory returns a job's last slots, oldest first. A limit of zero gives all that are kept.
func (c *Client) JobHistory(ctx context.Context, name string, limit int) ([]Slot, error) {
	outcomes, err := call(ctx, c, protocol.JobHistory, protocol.JobRequest{Job: name, Limit: limit})
	slots := make([]Slot, len(outcomes))
	for i, outcome := range outcomes {
		slots[i] = slotOf(outcome)
	}
	return slots, err
}

// JobTrigger says how to start a job over HTTP.
type JobTrigger struct {
	// URL is "" while cron.listen is not set.
	URL   string `json:"url"`
	Token string `json:"token"`
}

// JobTrigger returns a job's token, which it makes on first use, or anew with rotate.
func (c *Client) JobTrigger(ctx context.Context, name string, rotate bool) (JobTrigger, error) {
	trigger, err := call(ctx, c, protocol.JobToken, protocol.JobTokenRequest{Job: name, Fresh: rand.Text(), Rotate: rotate})
	return JobTrigger(trigger), err
}
