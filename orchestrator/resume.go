package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Stop stops a run or one agent, keeping all work, and returns the run once
// that has ended. An agent is named by its task's id, or by RUN/ID.
func (c *Client) Stop(ctx context.Context, runOrAgent string) (Run, error) {
	held := withRecovery(ctx, recovery{hold: true})
	f, err := c.findRunOrTask(held, runOrAgent)
	if err != nil {
		return Run{}, err
	}
	request := protocol.StopRequest{Run: f.run.ID, Why: "stopped by the user", Env: c.options.Env}
	if f.task != nil {
		request.Task = &f.task.Task
	}
	if _, err := call(held, c, protocol.Stop, request); err != nil {
		return Run{}, err
	}
	return c.Status(ctx, f.run.ID)
}

// ResumeRequest carries on what did not succeed in a run.
type ResumeRequest struct {
	Run string
	// File is a corrected task file. Its tasks replace those of the same id that
	// did not succeed, new ones are added, and those that it lacks are dropped.
	File    string
	Only    []string
	Timeout time.Duration
}

// Resume carries on a run under the configuration as it is now, and the flags
// that the run was given. It returns the run's id.
func (c *Client) Resume(ctx context.Context, request ResumeRequest) (run string, err error) {
	m, err := c.mirrorOf(withRecovery(ctx, recovery{run: request.Run}), request.Run)
	if err != nil {
		return "", err
	}
	if run = m.run.ID; m.run.Status == record.Running && request.File != "" {
		return "", badInput(fmt.Errorf("run %s is still going; stop it first with `coppice stop %s`", run, run))
	} else if m.run.Status == record.Running || m.run.Status == record.Succeeded && request.File == "" {
		return run, nil
	}
	history, err := c.history(ctx, run)
	if err != nil {
		return "", err
	}
	d := &draft{Client: c, run: history.Run, subject: run}
	if err := d.reconfigure(history.Settings); err != nil {
		return "", err
	}
	if err := d.reaim(ctx, history); err != nil {
		return "", err
	}
	drop, err := d.correct(ctx, history, request)
	if err != nil {
		return "", err
	}
	_, err = call(context.WithoutCancel(ctx), c, protocol.Resume, protocol.ResumeRequest{
		Run: run, Ended: history.Run.Ended, Deadline: deadlineAfter(request.Timeout), Settings: d.settings,
		Specs: d.specs, Drop: drop, Landing: d.run.Landing, Origin: d.run.Origin, Env: c.options.Env,
	})
	return run, err
}

func (c *Client) history(ctx context.Context, run string) (history record.History, err error) {
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		history, err = record.Load(ctx, bus, run)
		return err
	})
	return history, err
}

// reconfigure loads today's configuration, with an earlier run's flags under today's.
func (d *draft) reconfigure(earlier record.Settings) error {
	if err := d.configure(d.options.Flags); err != nil {
		return err
	}
	values := map[string]string{}
	maps.Copy(values, earlier.Flags)
	maps.Copy(values, d.settings.Flags)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	configs.AddFlags(flags)
	for name, value := range values {
		if err := flags.Set(name, value); err != nil {
			return badInput(err)
		}
	}
	return d.configure(flags)
}

// reaim lets a run that a remote refused, say, carry on as a pull request.
func (d *draft) reaim(ctx context.Context, h record.History) error {
	now, before := d.settings.Config, h.Settings.Config
	if target, given := d.settings.Flags["target"]; given && target != h.Run.Target {
		return badInput(fmt.Errorf("run %s lands on %s, and cannot change its target", h.Run.ID, h.Run.Target))
	}
	if now.Land == before.Land && now.Remote == before.Remote {
		if err := d.repo.Fetch(ctx, d.run.Landing); err != nil {
			d.options.Warn(err.Error())
		}
		return nil
	}
	if h.Run.HasOwnBranch() && h.Run.Landings > 0 {
		if now.Land == configs.LandMerge {
			return badInput(fmt.Errorf("run %s has work on %s; land that with `coppice land %[2]s`", h.Run.ID, h.Run.Landing.Branch))
		}
		return nil
	}
	return errors.Join(d.findOrigin(ctx), d.chooseLanding(ctx))
}

// correct finds the specs that replace the run's, and the tasks to drop.
func (d *draft) correct(ctx context.Context, h record.History, request ResumeRequest) (drop []string, err error) {
	tip, err := d.repo.Tip(ctx, d.run.Landing)
	if err != nil {
		tip = d.run.Origin // a branch of the run's own is made again
	}
	if request.File != "" {
		if h.Run.Kind != record.FromFile {
			return nil, badInput(fmt.Errorf("run %s was not started from a task file", h.Run.ID))
		}
		if d.specs, err = d.readTasks(ctx, request.File, request.Only, tip); err != nil {
			return nil, err
		}
	}
	toRun := map[string]record.Spec{}
	for _, spec := range d.specs {
		toRun[spec.ID] = spec
	}
	for i, spec := range h.Specs {
		_, corrected := toRun[spec.ID]
		switch state := h.States[i]; {
		case state.Status.Good():
			delete(toRun, spec.ID)
		case corrected || state.Dropped || spec.Spawn != nil && request.File != "":
		case request.File != "":
			drop = append(drop, spec.ID)
		case h.Run.Kind == record.FromBranches: // the user may have mended the branch
			if spec, err = d.branchSpec(ctx, spec.ID, tip); err != nil {
				return nil, err
			}
			d.specs = append(d.specs, spec)
		case !state.Unjudged:
			toRun[spec.ID] = spec
		}
	}
	return drop, d.checkKey(slices.Collect(maps.Values(toRun)))
}
