// Package repository is what the orchestrator asks of git beside the pool and the merge queue:
// branches, bundles, other people's checkouts, and the comparing of changes.
package repository

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/proc"
	"coppice/worktree"
)

// Repo is the user's repository. It is safe for concurrent use.
type Repo struct {
	*worktree.Repo
	git git.Repo // the same, on the common directory
	at  git.Location
}

func newRepo(g git.Repo) *Repo { return &Repo{Repo: (*worktree.Repo)(&g), git: g, at: g.Location()} }

// Open finds the repository that holds dir. procs starts git, and the commands of its pools.
func Open(ctx context.Context, dir string, env []string, procs *proc.Group) (*Repo, error) {
	g, err := git.Open(ctx, dir, env, procs)
	if err != nil {
		return nil, err
	}
	return newRepo(g), nil
}

// Reopen is Open without a process, and without its checks: the caller must know that they
// have passed. It serves only for the top of an ordinary checkout, and otherwise returns nil.
func Reopen(dir string, env []string, procs *proc.Group) *Repo {
	if g, ok := git.Reopen(dir, env, procs); ok {
		return newRepo(g)
	}
	return nil
}

// WithEnv returns the same repository and caches, with a run's environment.
func (r *Repo) WithEnv(env []string) *Repo { return newRepo(r.git.WithEnv(env)) }

// CommonDir returns the git directory that all worktrees share: absolute, with symlinks resolved.
func (r *Repo) CommonDir() string { return r.at.CommonDir }

// Root returns the top of the checkout where Open was called, or "" if there is none.
func (r *Repo) Root() string { return r.at.Root }

// Resolve returns the commit that revision names, or worktree.ErrNotFound.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	return r.git.Here().Resolve(ctx, revision)
}

// FreeSpace returns the bytes that are free on the file system of dir.
func FreeSpace(dir string) (uint64, error) {
	free, _, err := disk.Space(dir)
	return free, err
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

// HooksPath returns core.hooksPath from the top of the checkout, or "" if the
// hooks are not among the repository's files.
func (r *Repo) HooksPath(ctx context.Context) (string, error) {
	path, err := r.git.HooksPath(ctx)
	if err == nil && filepath.IsAbs(path) && r.at.Root != "" {
		path, err = filepath.Rel(r.at.Root, path)
	}
	if err != nil || !filepath.IsLocal(path) {
		return "", err
	}
	return filepath.Clean(path), nil
}
