// Package worktree runs work on a git repository without touching the user's checkout, and lands what passes a test.
//
// A [Pool] lends out reused worktrees. Whatever is left in a [Slot] becomes one [Change], pinned under a ref, also
// after a crash. A [Queue] stacks changes on their [Target], runs a [Gate] on the stack, finds those that fail it,
// and moves the branch to a tree that passed.
package worktree

import (
	"context"
	"crypto/rand"

	"coppice/internal/git"
	"coppice/internal/proc"
)

// ErrNotFound is returned for a branch or a lease that does not exist.
var ErrNotFound = git.ErrNotFound

// Repo is the user's repository. It is safe for concurrent use.
type Repo git.Repo

// Open finds the repository that holds dir. env is for git; GIT_DIR and its kin in it are ignored.
func Open(ctx context.Context, dir string, env []string) (*Repo, error) {
	g, err := git.Open(ctx, dir, env, proc.NewGroup(rand.Text()))
	if err != nil {
		return nil, err
	}
	return (*Repo)(&g), nil
}

// Close frees the repository's caches and idle git processes.
func (r *Repo) Close() { r.git().Close() }

func (r *Repo) git() git.Repo { return git.Repo(*r) }

func (r *Repo) commonDir() string { return r.git().Location().CommonDir }

func (r *Repo) withEnv(env []string) *Repo { return new(Repo(r.git().WithEnv(env))) }

// Change is a piece of work: the tree of Commit, to be merged against Base,
// from which Commit descends. The zero Change is no work.
type Change struct {
	Commit string `json:"commit"`
	Base   string `json:"base"`
}

// IsZero reports whether there is no work.
func (c Change) IsZero() bool { return c == Change{} }

// Target is a branch that changes land on.
type Target struct {
	Branch string `json:"branch"`
	// Remote is where landings are pushed, or "" to land on the local branch.
	Remote string `json:"remote,omitempty"`
}

func (t Target) ref() string { return git.TipRef(t.Remote, t.Branch) }

// Tip returns the commit of the local branch, or the last known one of the
// remote's, or ErrNotFound. It uses no network, and mostly no process.
func (r *Repo) Tip(ctx context.Context, t Target) (string, error) {
	return r.git().ReadRef(ctx, t.ref())
}
