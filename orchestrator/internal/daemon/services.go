package daemon

import (
	"context"
	"errors"
)

// startServices starts what works beside the engine, until ctx ends.
func (d *daemon) startServices(ctx context.Context) error {
	return errors.Join(
		d.post.Serve(d.engine),
		d.startTaskList(ctx),
		d.handle(ctx),
		d.lent.Serve(ctx, d.bus, d.post),
		d.startJobs(ctx),
	)
}
