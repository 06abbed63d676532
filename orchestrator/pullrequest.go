package orchestrator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"coppice/orchestrator/internal/forge"
	"coppice/worktree"
)

// choosePullRequestBranch finds the branch of this request's open pull request,
// or the first of its names that was never used. The names follow from the
// request alone, so that a repeat in a fresh clone finds the same one.
func (d *draft) choosePullRequestBranch(ctx context.Context, host *forge.Forge) error {
	sum := sha256.Sum256([]byte(d.run.Target + "\x00" + d.subject))
	pushed, err := d.repo.RemoteBranches(ctx, d.remote(), fmt.Sprintf("coppice/pr-%x", sum[:4]))
	if err != nil {
		return badInput(err)
	}
	for n := 1; ; n++ {
		branch := fmt.Sprintf("coppice/pr-%x-%d", sum[:4], n)
		d.run.Landing = worktree.Target{Branch: branch}
		if !slices.Contains(pushed, branch) {
			if _, err := d.repo.Tip(ctx, d.run.Landing); err != nil {
				return nil
			}
			continue // it holds earlier work that is in no open pull request
		}
		if d.run.PullRequest, err = host.Open(ctx, branch, d.run.Target); err != nil {
			return badInput(err)
		}
		if d.run.PullRequest != "" {
			return d.continuePullRequest(ctx)
		}
	}
}

// continuePullRequest starts from the pull request's head, with what reviewers pushed to it.
func (d *draft) continuePullRequest(ctx context.Context) (err error) {
	head := worktree.Target{Branch: d.run.Landing.Branch, Remote: d.remote()}
	if err := d.repo.Fetch(ctx, head); err != nil {
		return badInput(err)
	}
	if d.run.Origin, err = d.repo.Tip(ctx, head); err != nil {
		return fmt.Errorf("find the pull request's branch: %w", err)
	}
	d.notices = append(d.notices, "this run adds to the open pull request "+d.run.PullRequest)
	return nil
}
