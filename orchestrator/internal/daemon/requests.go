package daemon

import (
	"context"
	"errors"
	"os"
	"time"

	"coppice/orchestrator/internal/protocol"
)

// farewell lets those who wait for a stopped run hear of its end; otherwise
// they would start the next daemon to ask.
const farewell = time.Second

func (d *daemon) handle(ctx context.Context) error {
	return errors.Join(
		protocol.Hello.Handle(ctx, d.bus, d.hello),
		protocol.Shutdown.Handle(ctx, d.bus, d.shutdown),
		protocol.Collect.Handle(ctx, d.bus, d.collect),
		protocol.Slots.Handle(ctx, d.bus, d.slots),
		protocol.Choose.Handle(ctx, d.bus, d.choose),
	)
}

func (d *daemon) hello(ctx context.Context, _ protocol.None) (protocol.Daemon, error) {
	resting, err := d.engine.RestingRuns()
	if err != nil {
		return protocol.Daemon{}, err
	}
	runs, err := d.engine.ActiveRuns()
	return protocol.Daemon{
		PID: os.Getpid(), Build: d.Build, Started: d.started, Runs: runs, Resting: resting, Jobs: d.jobs.Active(), Cluster: d.describeCluster(ctx),
	}, err
}

func (d *daemon) shutdown(_ context.Context, request protocol.ShutdownRequest) (bool, error) {
	retired, err := d.engine.Retire(!request.IfIdle, request.Env)
	if retired {
		go func() {
			for asked := time.Now(); d.server.Connections() > 1 && time.Since(asked) < farewell; {
				time.Sleep(5 * time.Millisecond)
			}
			d.end(errDone)
		}()
	}
	return retired, err
}

func (d *daemon) slots(context.Context, protocol.None) (protocol.SlotReport, error) {
	return protocol.SlotReport{Dir: d.poolDir, Slots: d.pool.Slots()}, nil
}
