package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/agents"
	"coppice/internal/proc"
	"coppice/internal/sandbox"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/daemon"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

var errNoCluster = errors.New("workers need a NATS server that they share with the orchestrator: set nats.url and project")

// WorkerOptions says what a worker takes on. What is left out comes from `worker` in the configuration.
type WorkerOptions struct {
	// Name starts the worker's name. The default is the host's.
	Name     string
	Parallel *int
	Labels   []string
	Gates    bool
	// Hurry makes a worker that drains hand its tasks back, in place of finishing them.
	Hurry <-chan struct{}
}

// Work takes tasks from the project's orchestrator, with this clone's trust and this environment's keys.
// When ctx ends it takes no more, and returns once it has finished those that it has.
func (c *Client) Work(ctx context.Context, o WorkerOptions, logTo io.Writer) error {
	s, err := c.load(c.options.Flags)
	if err != nil {
		return err
	}
	for _, text := range s.untrusted() {
		c.options.Warn(text)
	}
	if s.config.NATS.URL == "" {
		return badInput(errNoCluster)
	}
	if s.config.Worker, err = s.config.Worker.With(o.Parallel, o.Labels, o.Gates); err != nil {
		return badInput(err)
	}
	machine := &authority.Machine{Place: c.place, Config: s.config, HasSandbox: true}
	if err := sandbox.Available(ctx, c.procs, c.options.Env); err != nil {
		machine.HasSandbox = false
		c.options.Warn("there is no sandbox, so models' commands that are not read-only will ask, and checks and gates run unconfined: " + err.Error())
	}
	bus, err := messaging.Connect(c.place.Access(s.config))
	if err != nil {
		return err
	}
	defer bus.Close()
	err = daemon.Work(ctx, daemon.WorkerOptions{
		Bus: bus, Dir: c.mainCheckout(), Machine: machine, Name: o.Name, Version: Version(), Hurry: o.Hurry, Log: log.New(logTo, "", log.LstdFlags),
	})
	if errors.Is(err, daemon.ErrWorking) {
		return badInput(err)
	}
	return err
}

// hostMachine returns what reads the orchestrator's own settings, as a worker in its main checkout would have them.
// A daemon that a command started does not lend that command's permissions to others.
func (c *Client) hostMachine(ctx context.Context, onDemand bool) func() (authority.Machine, error) {
	host := &Client{options: c.options, procs: c.procs, repo: c.repo, home: c.home}
	if onDemand {
		host.options.Env = proc.Without(c.options.Env, "COPPICE_PERMISSION_MODE", "COPPICE_ALLOW")
	}
	host.place = c.jobsPlace(host.options.Env)
	hasSandbox := sync.OnceValue(func() bool { return sandbox.Available(ctx, c.procs, c.options.Env) == nil })
	return func() (authority.Machine, error) {
		s, err := host.load(c.options.Flags)
		return authority.Machine{Place: host.place, Config: s.config, HasSandbox: hasSandbox()}, err
	}
}

// Worker is a process that takes tasks in a cluster.
type Worker struct {
	Name string `json:"name"`
	// Status is idle, working, draining, or silent for one that is overdue.
	Status string `json:"status"`
	// Orchestrator marks the daemon's own.
	Orchestrator bool     `json:"orchestrator"`
	Labels       []string `json:"labels"`
	Parallel     int      `json:"parallel"`
	// Busy counts those of the Tasks, each RUN/ID, that wait for no child or person.
	Busy     int       `json:"busy"`
	Tasks    []string  `json:"tasks"`
	Gates    bool      `json:"gates"`
	GateRuns int       `json:"gate_runs"`
	Version  string    `json:"version"`
	Started  time.Time `json:"started,omitzero"`
}

// Workers lists the project's workers by name. Without a cluster there are none.
func (c *Client) Workers(ctx context.Context) ([]Worker, error) {
	workers := []Worker{}
	s, err := c.load(c.options.Flags)
	if err != nil || s.config.NATS.URL == "" {
		return workers, err
	}
	views, err := call(ctx, c, protocol.Workers, protocol.None{})
	for _, v := range views {
		w := Worker{
			Name: v.Name, Status: "idle", Orchestrator: v.Own, Labels: append([]string{}, v.Labels...), Parallel: v.Parallel, Busy: v.Busy,
			Tasks: append([]string{}, v.Tasks...), Gates: v.Gates, GateRuns: v.GateRuns, Version: v.Version, Started: v.Started,
		}
		switch {
		case v.Silent:
			w.Status = "silent"
		case v.Draining:
			w.Status = "draining"
		case len(v.Tasks)+v.GateRuns > 0:
			w.Status = "working"
		}
		workers = append(workers, w)
	}
	return workers, err
}

// checkLabels refuses, without a cluster, what only a worker could do.
func (d *draft) checkLabels(specs []record.Spec) error {
	if d.config.NATS.URL != "" {
		return nil
	}
	check := func(who string, labels []string) error {
		if lacking := slices.DeleteFunc(slices.Clone(labels), func(l string) bool { return slices.Contains(d.config.Worker.Labels, l) }); len(lacking) > 0 {
			return badInput(fmt.Errorf("%s needs a worker labelled %s; set nats.url to use workers, or give this machine the labels in worker.labels", who, strings.Join(lacking, ", ")))
		}
		return nil
	}
	for _, spec := range specs {
		if err := check(fmt.Sprintf("task %q", spec.ID), spec.Labels); err != nil {
			return err
		}
	}
	if d.config.Gate == "" {
		return nil
	}
	return check("the gate", d.config.GateLabels)
}

// leaveToWorkers turns a missing key or program into a notice in a cluster, where another machine may have it.
func (d *draft) leaveToWorkers(err error) error {
	if d.config.NATS.URL == "" || !errors.Is(err, agents.ErrNoKey) && !errors.Is(err, agents.ErrNoProgram) {
		return err
	}
	d.notices = append(d.notices, "prompts wait for a worker that has what this machine lacks: "+err.Error())
	return nil
}

// sendGiven puts the changes that a run is to land where an orchestrator in another clone finds them, be it a standby.
// earlier holds the tasks of a run that is resumed.
func (d *draft) sendGiven(ctx context.Context, earlier []record.Spec) error {
	for i, spec := range d.specs {
		if d.config.NATS.URL == "" || spec.Given == nil || spec.Given.Change.IsZero() {
			continue
		}
		p := protocol.Parcel{Work: spec.Given.Change, Upload: newRunID()}
		p.Attempt.Run, p.Attempt.Task = d.run.ID, i
		if at := slices.IndexFunc(earlier, func(old record.Spec) bool { return old.ID == spec.ID }); at >= 0 {
			p.Attempt.Task = at
		}
		err := d.withBus(ctx, func(bus *messaging.Bus) error {
			if bus.Local() && d.remote() == "" {
				return nil
			}
			sent, err := courier.Courier{Bus: bus, Repo: d.repo}.Send(ctx, p.Bundle(), p.Work.Commit, []string{p.Work.Base})
			if sent {
				spec.Given.Bundle = p.Bundle()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writePatch has an orchestrator in another clone render a change, since the commits are there.
func (c *Client) writePatch(ctx context.Context, change worktree.Change, w io.Writer) error {
	_, elsewhere, err := c.whereabouts(ctx)
	if err != nil {
		return err
	} else if !elsewhere {
		return c.repo.Diff(ctx, change, w)
	}
	patch, err := call(ctx, c, protocol.Patch, change)
	if err == nil {
		_, err = w.Write(patch)
	}
	return err
}
