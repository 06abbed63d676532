package orchestrator

import (
	"context"
	"errors"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/daemon"
	"coppice/orchestrator/internal/protocol"
)

// Daemon describes a repository's daemon.
type Daemon struct {
	Running bool `json:"running"`
	// PID is zero when no daemon runs.
	PID        int       `json:"pid"`
	Version    string    `json:"version,omitempty"`
	Started    time.Time `json:"started,omitzero"`
	ActiveRuns int       `json:"active_runs"`
	// SleepingRuns counts the active runs whose agents all sleep. Stopping the daemon leaves them as they are.
	SleepingRuns int    `json:"sleeping_runs"`
	ActiveJobs   int    `json:"active_jobs"`
	Socket       string `json:"socket"`
	Log          string `json:"log"`
	// Project is set on a cluster. Orchestrator then says where the one that answers is, if any does.
	Project      string `json:"project,omitempty"`
	Orchestrator string `json:"orchestrator,omitempty"`
	// Standby is set for a daemon that is not the orchestrator.
	Standby bool `json:"standby,omitempty"`
}

// Daemon describes the daemon, without starting one.
func (c *Client) Daemon(ctx context.Context) (Daemon, error) {
	member, _ := c.membership() // other commands report a broken file
	status, err := c.visitDaemon(ctx, func(_ *messaging.Bus, running protocol.Daemon) error {
		if member.Access = (messaging.Access{}); running.Cluster != nil {
			member.Access = running.Cluster.Access
		}
		return nil
	})
	if err != nil || member.URL == "" {
		return status, err
	}
	status.Project = member.Project
	status.Orchestrator, err = whereOrchestrator(ctx, member.Access)
	if err != nil {
		c.options.Warn(err.Error())
	}
	return status, nil
}

// StopDaemon stops the active runs, keeping their work, and ends the daemon. It
// returns the daemon as it was.
func (c *Client) StopDaemon(ctx context.Context) (Daemon, error) { return c.endDaemon(ctx, false) }

// LeaveNoDaemon ends a daemon that this client started, unless others have runs on it.
func (c *Client) LeaveNoDaemon(ctx context.Context) error {
	c.link.mu.Lock()
	started := c.link.startedDaemon
	c.link.mu.Unlock()
	if !started {
		return nil
	}
	_, err := c.endDaemon(ctx, true)
	return err
}

func (c *Client) endDaemon(ctx context.Context, ifIdle bool) (Daemon, error) {
	c.link.drop(nil)
	return c.visitDaemon(ctx, func(bus *messaging.Bus, running protocol.Daemon) error {
		if ifIdle && running.Resting > 0 { // it would let go, but then nobody would wake them
			return nil
		}
		ends, err := protocol.Shutdown.Call(ctx, bus, protocol.ShutdownRequest{IfIdle: ifIdle, Env: c.options.Env})
		if err != nil || !ends {
			return err
		}
		bus.Close()
		return daemon.AwaitExit(ctx, running.PID)
	})
}

func (c *Client) visitDaemon(ctx context.Context, visit func(*messaging.Bus, protocol.Daemon) error) (Daemon, error) {
	status := Daemon{Socket: c.home.Socket(), Log: c.home.Log()}
	bus, err := c.home.DialIfAlive(ctx)
	if err == nil {
		defer bus.Close()
		var running protocol.Daemon
		if running, err = protocol.Hello.Call(ctx, bus, protocol.None{}); err == nil {
			status.Running, status.PID, status.Version = true, running.PID, running.Build.Version
			status.Started, status.ActiveRuns, status.ActiveJobs = running.Started, running.Runs, running.Jobs
			status.SleepingRuns, status.Standby = running.Resting, running.Cluster != nil && running.Cluster.Standby
			err = visit(bus, running)
		}
	}
	if errors.Is(err, messaging.ErrDisconnected) {
		err = nil
	}
	return status, err
}
