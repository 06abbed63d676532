package daemon

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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

func (d *daemon) collect(ctx context.Context, request protocol.CollectRequest) ([]protocol.Collected, error) {
	removed, err := d.engine.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	mail, err := d.post.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	removed = append(removed, mail...)
	entries, err := d.tasks.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	artifacts, err := d.outputs.Collect(ctx, request)
	if err != nil {
		return nil, err
	}
	removed = append(append(removed, entries...), artifacts...)
	slots, err := d.pool.Trim(ctx, request.DryRun)
	if err != nil {
		return nil, err
	}
	for _, slot := range slots {
		removed = append(removed, protocol.Collected{Kind: "worktree", Name: slot.Dir, Bytes: slot.Bytes})
	}
	logs, err := os.ReadDir(d.home.GateLogs())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range logs {
		path := filepath.Join(d.home.GateLogs(), entry.Name())
		if info, err := entry.Info(); err == nil && info.ModTime().Before(request.Before) && (request.DryRun || os.Remove(path) == nil) {
			removed = append(removed, protocol.Collected{Kind: "log", Name: path, Bytes: info.Size()})
		}
	}
	return removed, nil
}
