package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"coppice/worktree/internal/git"
)

// Change is a piece of work: the tree of Commit, to be merged against Base,
// from which Commit descends. The zero Change is no work.
type Change struct {
	Commit string `json:"commit"`
	Base   string `json:"base"`
}

// IsZero reports whether there is no work.
func (c Change) IsZero() bool { return c == Change{} }

// ChangedPaths lists the paths that c touches, sorted. A rename touches two.
func (r *Repo) ChangedPaths(ctx context.Context, c Change) ([]string, error) {
	return r.git.ChangedPaths(ctx, c.Base, c.Commit)
}

// Diff writes c as a patch that git apply takes, whatever the user's diff settings.
func (r *Repo) Diff(ctx context.Context, c Change, w io.Writer) error {
	if c.IsZero() {
		return nil
	}
	return r.git.Patch(ctx, c.Base, c.Commit, w)
}

// BranchChange returns what branch adds to the revision onto, with the messages
// of its commits and the author of the first. If it adds no commit, c.Commit is c.Base.
func (r *Repo) BranchChange(ctx context.Context, branch, onto string) (c Change, message, author string, err error) {
	// A tag of the same name would win in git's own search.
	if c.Commit, err = r.Resolve(ctx, branchPrefix+branch); errors.Is(err, ErrNotFound) {
		c.Commit, err = r.Resolve(ctx, branch)
	}
	if err != nil {
		return Change{}, "", "", err
	}
	if onto, err = r.Resolve(ctx, onto); err != nil {
		return Change{}, "", "", err
	}
	if c.Base, err = r.git.MergeBase(ctx, c.Commit, onto); errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%s shares no history with the target; in a shallow clone, run `git fetch --unshallow`", branch)
	}
	if err != nil {
		return Change{}, "", "", err
	}
	commits, err := r.git.Log(ctx, c.Commit, "^"+onto)
	if err != nil {
		return Change{}, "", "", fmt.Errorf("read commits of %s: %w", branch, err)
	}
	if commits = withoutMerges(commits); len(commits) == 0 {
		return c, "Land " + branch, "", nil
	}
	return c, joinMessages(commits), commits[0].Author, nil
}

func withoutMerges(commits []git.Commit) []git.Commit {
	return slices.DeleteFunc(commits, func(c git.Commit) bool { return len(c.Parents) > 1 })
}

func joinMessages(commits []git.Commit) string {
	messages := make([]string, len(commits))
	for i, commit := range commits {
		messages[i] = commit.Message
	}
	return strings.TrimSpace(strings.Join(messages, "\n\n"))
}

// Revert returns the change that undoes a commit, and that commit's subject.
// The caller pins the change.
func (r *Repo) Revert(ctx context.Context, landedCommit string) (c Change, subject string, err error) {
	id, err := r.Resolve(ctx, landedCommit)
	if err != nil {
		return Change{}, "", err
	}
	landed, err := r.git.ReadCommit(ctx, id)
	if err != nil {
		return Change{}, "", err
	}
	if len(landed.Parents) == 0 {
		return Change{}, "", fmt.Errorf("revert %s: it has no parent here", landedCommit)
	}
	subject, _, _ = strings.Cut(landed.Message, "\n")
	commit, err := r.git.CommitTree(ctx, git.NewCommit{
		Tree: landed.Parents[0] + "^{tree}", Parents: []string{id}, Message: `Revert "` + subject + `"`,
	})
	if err != nil {
		return Change{}, "", fmt.Errorf("revert %s: %w", landedCommit, err)
	}
	return Change{Commit: commit, Base: id}, subject, nil
}
