package repository

import (
	"context"
	"errors"

	"coppice/internal/git"
	"coppice/worktree"
)

// maxLineage bounds how far back two clones look for a commit that both have.
const maxLineage = 1000

// Capture is a checkout at one moment. Base is its HEAD, and Commit adds the uncommitted
// work, or is HEAD too. How much of it has landed is for the clone that has the target to say.
type Capture struct {
	worktree.Change
	// Branch is "" for a detached HEAD.
	Branch string `json:"branch"`
}

// Capture is Snapshot for a checkout whose targets are in another clone. It pins nothing.
func (f *Folder) Capture(ctx context.Context) (Capture, error) {
	branch, head, tree, err := f.read(ctx)
	if err != nil {
		return Capture{}, err
	}
	c := Capture{Change: worktree.Change{Base: head, Commit: head}, Branch: branch}
	committed, err := f.repo.git.TreeOf(ctx, head)
	if err == nil && committed != tree {
		c.Commit, err = f.commit(ctx, tree, head)
	}
	return c, err
}

// Unlanded returns what Snapshot would, for a capture whose objects have arrived here.
func (r *Repo) Unlanded(ctx context.Context, capture Capture, targets []worktree.Target) (c worktree.Change, nearest worktree.Target, err error) {
	if !git.IsID(capture.Base) || !git.IsID(capture.Commit) {
		return worktree.Change{}, worktree.Target{}, errors.New("a commit must be named by its full id")
	}
	tree, err := r.git.TreeOf(ctx, capture.Commit)
	if err != nil {
		return worktree.Change{}, worktree.Target{}, err
	}
	if c.Base, nearest, err = r.fork(ctx, capture.Branch, capture.Base, targets); err != nil {
		return worktree.Change{}, worktree.Target{}, err
	}
	if unchanged, err := r.git.TreeOf(ctx, c.Base); err != nil || unchanged == tree {
		return worktree.Change{}, nearest, err
	}
	return worktree.Change{Base: c.Base, Commit: capture.Commit}, nearest, nil
}

// Lineage returns commit and then its latest ancestors, to ask another clone which of them it has.
func (r *Repo) Lineage(ctx context.Context, commit string) ([]string, error) {
	return r.git.Lineage(ctx, commit, maxLineage)
}

// Present returns the commits of another clone's Lineage that are here, as the have of its WriteBundle.
func (r *Repo) Present(ctx context.Context, lineage []string) ([]string, error) {
	return r.git.Present(ctx, lineage[:min(len(lineage), maxLineage)])
}
