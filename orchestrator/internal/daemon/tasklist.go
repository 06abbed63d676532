package daemon

import (
	"context"

	"coppice/orchestrator/internal/tasklist"
)

func (d *daemon) startTaskList(ctx context.Context) (err error) {
	if d.tasks, err = tasklist.Open(ctx, tasklist.Options{Bus: d.bus, Runs: d.engine, Post: d.post, Abort: d.end}); err != nil {
		return err
	}
	d.post.Annotate(d.tasks.Annotate)
	return d.tasks.Serve(ctx)
}
