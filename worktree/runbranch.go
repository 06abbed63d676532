package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// IncludeInBranch makes sure that a branch of a run's own exists and holds
// commit. It creates or fast-forwards the branch, and drops nothing from it.
func (r *Repo) IncludeInBranch(ctx context.Context, branch, commit string) error {
	tip, err := r.Tip(ctx, Target{Branch: branch})
	if errors.Is(err, ErrNotFound) {
		return r.CreateBranch(ctx, branch, commit)
	} else if err != nil {
		return err
	}
	if included, err := r.git.IsAncestor(ctx, commit, tip); included || err != nil {
		return err
	}
	behind, err := r.git.IsAncestor(ctx, tip, commit)
	busy, busyErr := r.git.InUse(ctx, branchPrefix+branch)
	if err := errors.Join(err, busyErr); err != nil {
		return err
	}
	if !behind || busy {
		return fmt.Errorf("the branch %s lacks commit %.10s and cannot be moved forward to it; merge that commit into it, or delete the branch", branch, commit)
	}
	return r.git.SwapRef(ctx, branchPrefix+branch, commit, tip)
}

// LandedChanges returns, by change id, the commits that landed on a target after since.
func (r *Repo) LandedChanges(ctx context.Context, t Target, since string) (map[string]string, error) {
	tip, err := r.Tip(ctx, t)
	if err != nil {
		return nil, err
	}
	log, err := r.git.Log(ctx, tip, "^"+since)
	commits := map[string]string{}
	for _, commit := range log {
		for _, id := range changeTrailers(commit.Message) {
			commits[id] = commit.ID
		}
	}
	return commits, err
}

// RemoteURL returns the URL of a remote, which may itself be a URL or a path.
func (r *Repo) RemoteURL(ctx context.Context, remote string) (string, error) {
	url, err := r.git.RemoteURL(ctx, remote)
	switch {
	case !errors.Is(err, ErrNotFound):
		return url, err
	case strings.ContainsAny(remote, ":/"):
		return remote, nil
	}
	return "", fmt.Errorf("there is no remote %q; `git remote` lists them", remote)
}

// RemoteBranches asks a remote for its branches whose names start with prefix,
// or returns a *RemoteError.
func (r *Repo) RemoteBranches(ctx context.Context, remote, prefix string) ([]string, error) {
	branches, err := r.asUser().RemoteBranches(ctx, remote, prefix)
	return branches, remoteError(ctx, Target{Branch: prefix + "*", Remote: remote}, err)
}
