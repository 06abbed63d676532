// Package repository is what the orchestrator asks of git beside the pool and the merge queue:
// branches, bundles, other people's checkouts, and the comparing of changes.
package repository

import (
	"context"

	"coppice/internal/proc"
	"coppice/worktree"
)

// Repo is the user's repository. It is safe for concurrent use.
type Repo struct{ *worktree.Repo }

// The checkouts that others work in, and changes as they are compared.
type (
	Folder   = worktree.Folder
	Capture  = worktree.Capture
	Delta    = worktree.Delta
	Conflict = worktree.Conflict
	Lines    = worktree.Lines
)

// ErrMoving is returned while git is changing a Folder.
var ErrMoving = worktree.ErrMoving

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string, env []string, procs *proc.Group) (*Repo, error) {
	r, err := worktree.Open(ctx, dir, env, procs)
	if err != nil {
		return nil, err
	}
	return &Repo{r}, nil
}

// Reopen is Open without a process, for the top of an ordinary checkout. Otherwise it returns nil.
func Reopen(dir string, env []string, procs *proc.Group) *Repo {
	if r := worktree.Reopen(dir, env, procs); r != nil {
		return &Repo{r}
	}
	return nil
}

// WithEnv returns the same repository and caches, with a run's environment.
func (r *Repo) WithEnv(env []string) *Repo { return &Repo{r.Repo.WithEnv(env)} }

// FreeSpace returns the bytes that are free on the file system of dir.
func FreeSpace(dir string) (uint64, error) { return worktree.FreeSpace(dir) }
