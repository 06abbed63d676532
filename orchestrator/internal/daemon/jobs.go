package daemon

import (
	"context"

	"coppice/orchestrator/internal/jobs"
)

func (d *daemon) startJobs(ctx context.Context) (err error) {
	d.jobs, err = jobs.Start(ctx, jobs.Options{
		Bus: d.bus, Repo: d.repo, Procs: d.procs, Place: d.JobsPlace, Dir: d.home.path("jobs"),
		Draft: d.DraftFiring, Protect: d.engine.Protect, Configured: d.telemetry.Configure, Abort: d.end, Log: d.Log,
	})
	return err
}
