package daemon

import (
	"context"

	"coppice/configs"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/engine"
	"coppice/orchestrator/internal/worker"
)

// fleet makes the daemon's own worker one among others. Both results are nil without a cluster.
func (d *daemon) fleet(ctx context.Context) (*engine.Cluster, *worker.Membership, error) {
	if !d.bus.Clustered() {
		return nil, nil, nil
	}
	own := &worker.Membership{Worker: offerOf("", d.Build.Version, configs.DefaultWorker()), Courier: courier.Courier{Bus: d.bus, Repo: d.repo}}
	return &engine.Cluster{Own: own.Name, Courier: own.Courier}, own, courier.Bundles.Create(ctx, d.bus)
}
