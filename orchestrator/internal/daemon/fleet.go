package daemon

import (
	"context"

	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/engine"
	"coppice/orchestrator/internal/worker"
)

// fleet makes the daemon's own worker one among others. Both results are nil without a cluster.
func (d *daemon) fleet(ctx context.Context) (*engine.Cluster, *worker.Membership, error) {
	if !d.bus.Clustered() {
		return nil, nil, nil
	}
	config, err := d.JobsPlace.Settings()
	if err != nil {
		return nil, nil, err
	}
	config.Worker.Gates = false // those that it is to run need no worker
	own := &worker.Membership{Worker: offerOf("", d.Build.Version, config.Worker), Courier: courier.Courier{Bus: d.bus, Repo: d.repo}}
	env := func() []string { return d.ownEnv(ctx) }
	return &engine.Cluster{Own: own.Name, Courier: own.Courier, Env: env}, own, courier.Bundles.Create(ctx, d.bus)
}
