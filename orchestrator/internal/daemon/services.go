package daemon

import (
	"context"
	"errors"
	"path/filepath"

	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/jobs"
	"coppice/orchestrator/internal/outputs"
	"coppice/orchestrator/internal/overlap"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/tasklist"
	"coppice/orchestrator/internal/telemetry"
	"coppice/worktree"
)

// startServices starts what works beside the engine, until ctx ends.
func (d *daemon) startServices(ctx context.Context) error {
	d.outputs = &outputs.Store{Bus: d.bus, Runs: d.engine}
	return errors.Join(
		d.outputs.Serve(ctx),
		d.post.Serve(d.engine),
		d.startTaskList(ctx),
		d.lent.Serve(ctx, d.bus, d.post),
		d.startJobs(ctx),
		d.handle(ctx), // last, since a cluster can ask at once, and the answers need all the rest
	)
}

func (d *daemon) startJobs(ctx context.Context) (err error) {
	d.jobs, err = jobs.Start(ctx, jobs.Options{
		Bus: d.bus, Repo: d.repo, Procs: d.procs, Place: d.JobsPlace, Dir: d.home.path("jobs"),
		Draft: d.DraftFiring, Protect: d.engine.Protect, Configured: d.telemetry.Configure, Abort: d.end, Log: d.Log,
	})
	return err
}

func (d *daemon) startTaskList(ctx context.Context) (err error) {
	if d.tasks, err = tasklist.Open(ctx, tasklist.Options{Bus: d.bus, Runs: d.engine, Post: d.post, CheckModel: d.checkModel, Abort: d.end}); err != nil {
		return err
	}
	d.post.Annotate(d.tasks.Annotate)
	return d.tasks.Serve(ctx)
}

func (d *daemon) checkModel(name string) error {
	config, err := d.JobsPlace.Settings()
	if err != nil {
		return err
	}
	return authority.Models(config).CheckModel(name)
}

func (d *daemon) startTelemetry() {
	d.telemetry = telemetry.Start(telemetry.Options{Env: d.Env, Repository: filepath.Base(d.Dir), Version: d.Build.Version, Log: d.Log})
}

func (d *daemon) watchOverlaps(ctx context.Context) (*overlap.Service, error) {
	return overlap.Start(ctx, overlap.Options{
		Bus: d.bus, Repo: d.repo, Engine: d.engine, Post: d.post, SessionTarget: d.sessionTarget, Dir: d.home.path("overlaps"), Log: d.Log,
	})
}

// sessionTarget returns the configured target, or else the default branch, and the files that are regenerated on the way there.
func (d *daemon) sessionTarget(ctx context.Context) (target worktree.Target, _ worktree.Gate) {
	config, _ := authority.Place{Root: d.repo.Root(), CommonDir: d.CommonDir, Env: d.Env}.Settings() // commands report a broken file
	if target = (worktree.Target{Branch: config.Target, Remote: config.Remote}); target.Branch == "" {
		target.Branch, _ = d.repo.DefaultBranch(ctx) // without one, only what is uncommitted counts
	}
	return target, worktree.Gate{Regenerate: record.Settings{Config: config}.Gate(nil).Regenerate}
}
