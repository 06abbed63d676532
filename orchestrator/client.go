// Package orchestrator runs tasks in worktrees and lands their work. Serve is
// the daemon; a Client is how the CLI, and any other program, talks to it.
package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"coppice/configs"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/daemon"
	"coppice/orchestrator/internal/repository"
	"coppice/orchestrator/internal/toolbox"
)

// InputError is a mistake in usage, configuration or input. Nothing was started.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// badInput marks err as the user's to mend, unless it is nil or an interruption.
func badInput(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &InputError{Err: err}
}

// Options says which repository to work on, and how.
type Options struct {
	// Dir is any folder of the repository. The default is the current one.
	Dir string
	// Env is the environment for configuration and for runs. The default is this process's.
	Env []string
	// Flags, if set, went through configs.AddFlags.
	Flags *pflag.FlagSet
	// Executable is the coppice binary that starts the daemon. The default is the one on the PATH.
	Executable string
	// Warn, if set, is told what does not stop a request.
	Warn func(text string)
}

// Client works on one repository. It starts the daemon when it first needs it,
// and again after a crash. Methods that take a run mean the latest by "". It is
// safe for concurrent use.
type Client struct {
	options Options
	procs   *proc.Group
	repo    *repository.Repo
	home    daemon.Home
	place   authority.Place
	link    link
	// ticket is that of the session in which this process was started. Runs do not inherit it.
	ticket string
}

// Open finds the repository. It starts nothing.
func Open(ctx context.Context, o Options) (*Client, error) {
	o.Dir, o.Executable = cmp.Or(o.Dir, "."), cmp.Or(o.Executable, "coppice")
	if o.Env == nil {
		o.Env = os.Environ()
	}
	ticket := proc.Getenv(o.Env, ticketVariable)
	o.Env = proc.Without(o.Env, ticketVariable)
	if o.Flags == nil {
		o.Flags = pflag.NewFlagSet("", pflag.ContinueOnError)
		configs.AddFlags(o.Flags)
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	procs := proc.NewGroup("client " + strconv.Itoa(os.Getpid()) + " " + newRunID())
	repo, err := daemon.OpenRepo(ctx, o.Dir, o.Env, procs)
	if err != nil {
		return nil, badInput(err)
	}
	c := &Client{options: o, ticket: ticket, procs: procs, repo: repo, home: daemon.HomeOf(repo.CommonDir())}
	c.place = authority.Place{Root: repo.Root(), CommonDir: repo.CommonDir(), Env: o.Env, Tools: slices.Concat(toolbox.Caller{}.Tools(), (&Session{}).lookupTools())}
	if c.home.HoldsSlot(repo.Root()) { // an agent may have written the files there
		if c.place.Root = c.mainCheckout(); c.place.Root == repo.Root() {
			c.place.Root = ""
		}
	}
	if err := c.home.CheckFormat(); err != nil {
		repo.Close()
		return nil, badInput(err)
	}
	return c, nil
}

// Close disconnects. Runs go on.
func (c *Client) Close() {
	c.link.drop(nil)
	c.repo.Close()
}

// Root returns the top of the checkout, or "" in a bare repository.
func (c *Client) Root() string { return c.place.Root }

// mainCheckout prefers the checkout that owns the git directory, which outlives any linked one.
func (c *Client) mainCheckout() string {
	if common := c.repo.CommonDir(); filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return cmp.Or(c.repo.Root(), c.repo.CommonDir())
}
