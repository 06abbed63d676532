package worktree

import (
	"context"
	"fmt"
	"path/filepath"

	"coppice/internal/git"
	"coppice/internal/proc"
	"coppice/internal/sandbox"
)

// confined launches a slot's commands in a sandbox, with a private git directory.
type confined struct {
	slot *Slot
	git  *git.Private
	box  *sandbox.Box
}

// Start implements proc.Launcher.
func (c *confined) Start(ctx context.Context, command proc.Command) (*proc.Process, error) {
	return c.slot.launch(command, func(command proc.Command) (*proc.Process, error) {
		if err := c.git.Push(ctx); err != nil {
			return nil, fmt.Errorf("prepare the sandbox's git directory: %w", err)
		}
		command.Env = append(command.Env, c.git.Env()...)
		return c.box.Start(ctx, command)
	})
}

// Sandbox returns the launcher for a model's commands, or nil if the lease has no
// Confine. It has the rules of Start. The sandbox starts with the first command,
// and ends with the slot's processes. Call this before a model writes any file.
func (s *Slot) Sandbox() proc.Launcher {
	if s.lease.Confine == nil {
		return nil
	}
	if !s.exposed.Load() {
		if err := s.exclusive("confine worktree", s.expose); err != nil {
			return refusing{err}
		}
	}
	return following{s}
}

// judge returns the launcher for the user's commands that judge a change: the sandbox, if there is one.
func (s *Slot) judge() proc.Launcher {
	if confined := s.Sandbox(); confined != nil {
		return confined
	}
	return s
}

// following uses the slot's sandbox of the moment: a slot that is made anew gets another.
type following struct{ slot *Slot }

func (f following) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	return f.slot.inside.Load().Start(ctx, c)
}

type refusing struct{ err error }

func (r refusing) Start(context.Context, proc.Command) (*proc.Process, error) { return nil, r.err }

// expose records that a model's writing may be in the slot from now on. Only making it anew undoes that.
func (s *Slot) expose() error {
	if s.lease.Confine == nil {
		return nil
	}
	if !s.site.state.Exposed {
		s.site.state.Exposed = true
		if err := s.site.saveState(); err != nil {
			s.site.state.Exposed = false
			return err
		}
	}
	if s.inside.Load() == nil {
		s.inside.Store(s.newSandbox())
	}
	s.exposed.Store(true)
	return nil
}

func (s *Slot) newSandbox() *confined {
	return s.confine(s.privateGit(sandboxFolder, s.site.admin.Path("index")), s.policy())
}

func (s *Slot) privateGit(name, index string) *git.Private {
	shared := s.repo.git().Checkout(string(s.site.admin), s.Dir()).WithIndex(index).WithModes(s.pool.modes.Kept)
	private := s.repo.git().Private(s.site.record(name), shared, s.Base())
	if s.lease.Apart {
		private.Withheld = []string{git.BranchPrefix + "coppice/", git.BranchPrefix + "coppice-"}
	}
	return private
}

func (s *Slot) confine(private *git.Private, p sandbox.Policy) *confined {
	p.Dir = filepath.Join(filepath.Dir(private.GitDir()), "settings")
	p.Git = sandbox.Git{WorkTree: s.Dir(), Shared: string(s.site.admin), Private: private.GitDir(), ReadOnly: s.tree != nil}
	return &confined{slot: s, git: private, box: sandbox.New(s.procs, p)}
}

// pull brings what git did in the sandbox to the slot's own git directory.
func (s *Slot) pull(ctx context.Context) error {
	if inside := s.inside.Load(); inside != nil && s.tree == nil && s.site.admin.Serves(s.Dir()) {
		if err := inside.git.Pull(ctx); err != nil {
			return fmt.Errorf("read the sandbox's git directory: %w", err)
		}
	}
	return nil
}

// follow tells git in the sandbox of what we did to the slot.
func (s *Slot) follow(ctx context.Context) error {
	if inside := s.inside.Load(); inside != nil {
		return inside.git.Follow(ctx)
	}
	return nil
}
