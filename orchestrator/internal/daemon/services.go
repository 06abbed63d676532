package daemon

import (
	"context"
	"errors"

	"coppice/orchestrator/internal/outputs"
)

// startServices starts what works beside the engine, until ctx ends.
func (d *daemon) startServices(ctx context.Context) error {
	d.outputs = &outputs.Store{Bus: d.bus, Runs: d.engine}
	return errors.Join(
		d.outputs.Serve(ctx),
		d.post.Serve(d.engine),
		d.startTaskList(ctx),
		d.handle(ctx),
		d.lent.Serve(ctx, d.bus, d.post),
		d.startJobs(ctx),
	)
}
