package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"os"
	"time"

	"coppice/orchestrator/internal/daemon"
)

// ServeOptions says how to run the daemon.
type ServeOptions struct {
	// Log, if set, gets the daemon's log.
	Log io.Writer
	// IdleExit ends the daemon after so long with no run, job or client. Zero never does.
	IdleExit time.Duration
	// Standby waits for a daemon that already serves the repository to end.
	Standby bool
	// TakeOver succeeds a cluster's orchestrator that is gone, even if the target was in
	// that one's clone. From then on changes land on this clone's branches.
	TakeOver bool
}

// Serve runs the repository's daemon in this process, until it is stopped or
// ctx ends. Runs that are active when ctx ends carry on under the next daemon.
func (c *Client) Serve(ctx context.Context, o ServeOptions) error {
	if o.Standby {
		if err := c.home.AwaitVacancy(ctx); err != nil {
			return err
		}
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	member, err := c.membership()
	if err != nil {
		return err
	}
	err = daemon.Serve(ctx, daemon.Options{
		Access: member.Access, Movable: member.movable, TakeOver: o.TakeOver,
		CommonDir: c.repo.CommonDir(), Dir: c.mainCheckout(), Env: c.options.Env, Build: buildOf(executable, nil),
		Strategy: c.strategy(), IdleExit: o.IdleExit, Log: log.New(cmp.Or(o.Log, io.Discard), "", log.LstdFlags),
		JobsPlace: c.jobsPlace(c.options.Env), DraftFiring: c.draftFiring, Machine: c.hostMachine(ctx, o.IdleExit > 0),
	})
	if errors.Is(err, daemon.ErrRunning) {
		return badInput(err)
	}
	return err
}
