package daemon

import (
	"context"

	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/engine"
	"coppice/orchestrator/internal/worker"
)

// fleet makes the daemon's own worker one among others. Both results are nil without a cluster.
func (d *daemon) fleet(ctx context.Context) (*engine.Cluster, *worker.Membership, error) {
	if d.office == nil {
		return nil, nil, nil
	}
	machine, err := d.Machine()
	if err != nil {
		return nil, nil, err
	}
	offer := offerOf("", d.Build.Version, machine.Config.Worker)
	offer.Gates = false // those that it is to run need no worker
	own := &worker.Membership{Worker: offer, Standby: d.Movable, Courier: courier.Courier{Bus: d.bus, Repo: d.repo}}
	return &engine.Cluster{
		Own: own.Name, Clone: d.clone(), Courier: own.Courier, Movable: d.Movable, MayLand: d.office.lease.Hold,
		Env: func() []string { return d.ownEnv(ctx) }, Machine: machine, Reload: d.Machine,
	}, own, courier.Bundles.Create(ctx, d.bus)
}
