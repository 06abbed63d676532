// Package worktree is Coppice's use of git: a pool of reused worktrees, the
// pins that keep what tasks leave in them, and the merge queue that lands it.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"coppice/internal/proc"
	"coppice/worktree/internal/git"
)

// ErrNotFound is returned for a revision or a file that does not exist.
var ErrNotFound = git.ErrNotFound

// Repo is the user's repository. It is safe for concurrent use.
type Repo struct {
	git git.Repo // on the common directory
	at  git.Location
}

// Open finds the repository that holds dir. GIT_DIR and its kin in env are
// ignored, here and for every command in a slot.
func Open(ctx context.Context, dir string, env []string, procs *proc.Group) (*Repo, error) {
	g, at, err := git.Open(ctx, dir, env, procs)
	if err != nil {
		return nil, err
	}
	r := &Repo{git: g, at: at}
	if _, err = r.Resolve(ctx, "HEAD"); errors.Is(err, ErrNotFound) {
		// HEAD may name a branch that was never made, as in many bare repositories.
		var branches []string
		if branches, err = r.Branches(ctx); err == nil && len(branches) == 0 {
			err = errors.New("the repository has no commit yet; make a first one")
		}
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// WithEnv returns the same repository and caches, with a run's environment.
func (r *Repo) WithEnv(env []string) *Repo {
	with := *r
	with.git = r.git.WithEnv(env)
	return &with
}

// CommonDir returns the git directory that all worktrees share: absolute, with symlinks resolved.
func (r *Repo) CommonDir() string { return r.at.CommonDir }

// Root returns the top of the checkout where Open was called, or "" if there is none.
func (r *Repo) Root() string { return r.at.Root }

// Close frees the caches of r and of what WithEnv returned.
func (r *Repo) Close() { r.git.Close() }

// here is git as seen from where Open was called, which gives HEAD its meaning.
func (r *Repo) here() git.Repo { return r.git.Checkout(r.at.GitDir, "").Repo }

// Resolve returns the commit that revision names, or ErrNotFound.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	return r.here().Resolve(ctx, revision)
}

// TrackedPaths lists the files of a commit, sorted. Submodules are not files.
func (r *Repo) TrackedPaths(ctx context.Context, commit string) ([]string, error) {
	files, err := r.git.Files(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("list tracked files: %w", err)
	}
	maps.DeleteFunc(files, func(_ string, entry git.Entry) bool { return entry.IsSubmodule() })
	return slices.Sorted(maps.Keys(files)), nil
}

// ReadFile returns a file of a commit as git stores it, or ErrNotFound.
func (r *Repo) ReadFile(ctx context.Context, commit, path string) ([]byte, error) {
	return r.git.ReadFile(ctx, commit, path)
}
