package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"coppice/internal/git"
	"coppice/worktree"
)

// ChangedPaths lists the paths that c touches, sorted. A rename touches two.
func (r *Repo) ChangedPaths(ctx context.Context, c worktree.Change) ([]string, error) {
	return r.git.ChangedPaths(ctx, c.Base, c.Commit)
}

// Diff writes c as a patch that git apply takes, whatever the user's diff settings.
func (r *Repo) Diff(ctx context.Context, c worktree.Change, w io.Writer) error {
	if c.IsZero() {
		return nil
	}
	return r.git.Patch(ctx, c.Base, c.Commit, w)
}

// BranchChange returns what branch adds to the revision onto, with the messages
// of its commits and the author of the first. If it adds no commit, c.Commit is c.Base.
func (r *Repo) BranchChange(ctx context.Context, branch, onto string) (c worktree.Change, message, author string, err error) {
	// A tag of the same name would win in git's own search.
	if c.Commit, err = r.Resolve(ctx, git.BranchPrefix+branch); errors.Is(err, worktree.ErrNotFound) {
		c.Commit, err = r.Resolve(ctx, branch)
	}
	if err != nil {
		return worktree.Change{}, "", "", err
	}
	if onto, err = r.Resolve(ctx, onto); err != nil {
		return worktree.Change{}, "", "", err
	}
	if c.Base, err = r.git.MergeBase(ctx, c.Commit, onto); errors.Is(err, worktree.ErrNotFound) {
		err = fmt.Errorf("%s shares no history with the target; in a shallow clone, run `git fetch --unshallow`", branch)
	}
	if err != nil {
		return worktree.Change{}, "", "", err
	}
	commits, err := r.git.Log(ctx, c.Commit, "^"+onto)
	if err != nil {
		return worktree.Change{}, "", "", fmt.Errorf("read commits of %s: %w", branch, err)
	}
	message, author = git.JoinMessages(commits)
	return c, cmp.Or(message, "Land "+branch), author, nil
}

// Revert returns the change that undoes a commit, and that commit's subject.
// The caller pins the change.
func (r *Repo) Revert(ctx context.Context, landedCommit string) (c worktree.Change, subject string, err error) {
	id, err := r.Resolve(ctx, landedCommit)
	if err != nil {
		return worktree.Change{}, "", err
	}
	landed, err := r.git.ReadCommit(ctx, id)
	if err != nil {
		return worktree.Change{}, "", err
	}
	if len(landed.Parents) == 0 {
		return worktree.Change{}, "", fmt.Errorf("revert %s: it has no parent here", landedCommit)
	}
	subject, _, _ = strings.Cut(landed.Message, "\n")
	commit, err := r.git.CommitTree(ctx, git.NewCommit{
		Tree: landed.Parents[0] + "^{tree}", Parents: []string{id}, Message: `Revert "` + subject + `"`,
	})
	if err != nil {
		return worktree.Change{}, "", fmt.Errorf("revert %s: %w", landedCommit, err)
	}
	return worktree.Change{Commit: commit, Base: id}, subject, nil
}

// LandedChanges returns, by change id, the commits that landed on a target after since.
func (r *Repo) LandedChanges(ctx context.Context, t worktree.Target, since string) (map[string]string, error) {
	tip, err := r.Tip(ctx, t)
	if err != nil {
		return nil, err
	}
	return r.git.Landed(ctx, since, tip)
}
