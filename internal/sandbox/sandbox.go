// Package sandbox runs commands that may write only to a few folders, see no
// credentials, and reach only the hosts that a proxy allows.
//
// One confined process, this same binary, starts all the commands of a Box, so
// they share a loopback and a /tmp, and each costs little more than it would outside.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"coppice/internal/proc"
)

// Policy says what the commands of a Box can reach. Paths are absolute. Where
// they nest the innermost decides, and what none of them covers is read-only.
type Policy struct {
	// Env is the user's environment. It says where their tools, credentials and proxy are.
	Env []string
	// Dir is a folder for the box's own files, which commands can only read.
	Dir string
	// Caches is a writable folder for build tools. Nothing outside a sandbox may use it.
	Caches string

	Writable, Readable, Hidden []string
	Git                        Git

	// Domains are the hosts that the proxy allows beyond the user's registries:
	// "name", "*.name" or "*", for ports 80 and 443 unless ":port" follows.
	Domains []string
	// Network gives commands this machine's network in place of the proxy.
	Network bool
}

// Git has git in WorkTree use the git directory Private, although its .git file names Shared.
type Git struct {
	WorkTree, Shared, Private string
	// ReadOnly keeps commands from writing to WorkTree.
	ReadOnly bool
}

// Box is a proc.Launcher whose commands are confined. It starts with its first
// command, and again after it died or was stopped. It is safe for concurrent use.
type Box struct {
	outside proc.Launcher
	policy  Policy

	mu      sync.Mutex
	current *instance
}

// New returns a box that l will start.
func New(l proc.Launcher, p Policy) *Box { return &Box{outside: l, policy: p} }

// Start implements proc.Launcher. Secrets are taken out of c.Env. The process's
// PID is the sandbox's, since a command's own means nothing outside.
func (b *Box) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	for retried := false; ; retried = true {
		in, err := b.running(ctx)
		if err != nil {
			return nil, fmt.Errorf("start the sandbox: %w", err)
		}
		p, err := in.start(ctx, c)
		if retried || !errors.Is(err, errGone) {
			return p, err
		}
	}
}

func (b *Box) running(ctx context.Context) (_ *instance, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if b.current != nil && b.current.alive() {
		return b.current, nil
	}
	b.stopCurrent()
	tools, err := askTools(ctx, b.outside, b.policy.Env, true)
	if err != nil {
		return nil, err
	}
	for range 3 { // a socket that was to be covered may vanish meanwhile
		if b.current, err = launch(ctx, b.outside, b.policy, tools); err == nil || ctx.Err() != nil {
			break
		}
	}
	return b.current, err
}

// Stop ends the sandbox and all that runs in it.
func (b *Box) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopCurrent()
}

func (b *Box) stopCurrent() {
	if b.current != nil {
		b.current.stop()
		b.current = nil
	}
}

// Available starts a sandbox and a command in it. It returns nil, or why that failed and what to do.
func Available(ctx context.Context, l proc.Launcher, env []string) error {
	if err := try(ctx, l, env); err != nil {
		return fmt.Errorf("no sandbox: %w; %s", err, remedy(err))
	}
	return nil
}

func try(ctx context.Context, l proc.Launcher, env []string) error {
	dir, err := os.MkdirTemp("", "coppice-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	in, err := launch(ctx, l, Policy{Env: env, Dir: dir + "/own", Caches: dir + "/caches"}, report{})
	if err != nil {
		return err
	}
	defer in.stop()
	p, err := in.start(ctx, proc.Command{Args: proc.Shell(":"), Dir: "/", Env: env})
	if err != nil {
		return err
	}
	return p.Wait()
}
