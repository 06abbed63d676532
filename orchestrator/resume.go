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

// ResumeRequest carries on what did not succeed in a run.
type ResumeRequest struct {
	Run string
	// File is a corrected task file. Its tasks replace those of the same id that
	// did not succeed, new ones are added, and those that it lacks are dropped.
	File    string
	Only    []string
	Timeout time.Duration
	// Inputs replace those that the run was given, for File.
	Inputs map[string]string
}

// Resume carries on a run under the configuration as it is now, and the flags
// that the run was given. It returns the run's id.
func (c *Client) Resume(ctx context.Context, request ResumeRequest) (run string, err error) {
	if request.File == "" && len(request.Only) > 0 {
		return "", badInput(errors.New("--only picks tasks from a task file; give that with -f"))
	}
	if request.File == "" && len(request.Inputs) > 0 {
		return "", badInput(errors.New("--input is for a task file; give that with -f"))
	}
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
	d.inputs = history.Settings.Inputs
	if err := d.reaim(ctx, history); err != nil {
		return "", err
	}
	correction, err := d.correct(ctx, history, request)
	if err == nil {
		err = d.sendGiven(ctx, history.Specs)
	}
	if err != nil {
		return "", err
	}
	_, err = call(context.WithoutCancel(ctx), c, protocol.Resume, protocol.ResumeRequest{
		Run: run, Ended: history.Run.Ended, Deadline: deadlineAfter(request.Timeout), Settings: d.settings(),
		Specs: d.specs, Drop: correction.drop, Leave: correction.leave,
		Notices: d.notices, Landing: d.run.Landing, Origin: d.run.Origin, Env: c.options.Env,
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
	values := map[string][]string{}
	maps.Copy(values, earlier.Flags)
	for name, now := range d.overrides {
		values[name] = slices.Concat(values[name], now) // the last one counts, and rules add up
	}
	flags, err := flagsOf(values)
	if err != nil {
		return err
	}
	return d.configure(flags)
}

// flagsOf returns flags that are set as configs.Overrides found them.
func flagsOf(values map[string][]string) (*pflag.FlagSet, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	configs.AddFlags(flags)
	for name, list := range values {
		for _, value := range list {
			if err := flags.Set(name, value); err != nil {
				return nil, badInput(err)
			}
		}
	}
	return flags, nil
}

func (d *draft) keepTarget(earlier record.Run) error {
	if _, given := d.overrides["target"]; given && d.config.Target != earlier.Target {
		return badInput(fmt.Errorf("run %s has the target %s, which cannot be changed", earlier.ID, earlier.Target))
	}
	return nil
}

// reaim lets a run that a remote refused, say, carry on as a pull request.
func (d *draft) reaim(ctx context.Context, h record.History) error {
	now, before := d.config, h.Settings.Config
	if err := d.keepTarget(h.Run); err != nil {
		return err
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
