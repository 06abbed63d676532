package repository

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/internal/git"
	"coppice/worktree"
)

// Fetch learns the tip of a target that has a remote. Its error says what to do.
func (r *Repo) Fetch(ctx context.Context, t worktree.Target) error {
	return r.git.Fetch(ctx, t.Remote, t.Branch)
}

// Push sends a local branch to a remote, never by force. Its error says what to do.
func (r *Repo) Push(ctx context.Context, remote, branch string) error {
	return git.AsRemoteError(ctx, remote, branch, r.git.AsUser().PushBranch(ctx, remote, git.BranchPrefix+branch, branch))
}

// RemoteURL returns the URL of a remote, which may itself be a URL or a path.
func (r *Repo) RemoteURL(ctx context.Context, remote string) (string, error) {
	url, err := r.git.RemoteURL(ctx, remote)
	switch {
	case !errors.Is(err, worktree.ErrNotFound):
		return url, err
	case strings.ContainsAny(remote, ":/"):
		return remote, nil
	}
	return "", fmt.Errorf("there is no remote %q; `git remote` lists them", remote)
}

// RemoteBranches asks a remote for its branches whose names start with prefix.
func (r *Repo) RemoteBranches(ctx context.Context, remote, prefix string) ([]string, error) {
	branches, err := r.git.AsUser().RemoteBranches(ctx, remote, prefix)
	return branches, git.AsRemoteError(ctx, remote, prefix+"*", err)
}
