package daemon

import (
	"context"

	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/tasklist"
)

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
