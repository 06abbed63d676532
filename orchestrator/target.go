package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"coppice/configs"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/forge"
	"coppice/worktree"
)

// aim settles the run's target, and where its queue lands.
func (d *draft) aim(ctx context.Context, ci bool) (err error) {
	if d.run.Target = d.config.Target; d.run.Target == "" {
		if d.run.Target, err = d.repo.CurrentBranch(ctx); err != nil {
			return err
		}
	}
	if ci {
		if done, err := d.aimDetached(ctx); done || err != nil {
			return err
		}
	}
	if d.run.Target == "" {
		return badInput(errors.New("HEAD is detached, so there is no current branch to land on; name one with --target"))
	}
	if err := d.findOrigin(ctx); err != nil {
		return err
	}
	return d.chooseLanding(ctx)
}

// aimDetached serves the checkouts of CI jobs, which often have no local branch.
// With no target to be found, the run lands on a branch of its own from HEAD.
func (d *draft) aimDetached(ctx context.Context) (done bool, err error) {
	env := d.options.Env
	if current, err := d.repo.CurrentBranch(ctx); err != nil || current != "" {
		return false, err
	}
	head, err := d.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return false, err
	}
	if d.run.Target == "" {
		d.run.Target = proc.Getenv(env, "CI_COMMIT_BRANCH")
		if proc.Getenv(env, "GITHUB_REF_TYPE") == "branch" {
			d.run.Target = cmp.Or(proc.Getenv(env, "GITHUB_HEAD_REF"), proc.Getenv(env, "GITHUB_REF_NAME"))
		}
	}
	if d.run.Target == "" {
		fallback, err := d.repo.DefaultBranch(ctx)
		if tip, _ := d.repo.Tip(ctx, worktree.Target{Branch: fallback}); err == nil && tip == head {
			d.run.Target = fallback
		}
	}
	_, err = d.repo.Tip(ctx, worktree.Target{Branch: d.run.Target})
	if err == nil || d.remote() != "" {
		return false, nil
	}
	d.run.Target, d.run.Origin, d.run.Landing = cmp.Or(d.run.Target, "HEAD"), head, worktree.Target{Branch: d.ownBranch()}
	d.notices = append(d.notices, "this checkout has no branch to land on and no remote is set, so the work goes on "+d.ownBranch())
	return true, nil
}

// remote is where the target is read from. A pull request must not carry along
// local commits that were never pushed.
func (d *draft) remote() string {
	if d.config.Land == configs.LandPR {
		return cmp.Or(d.config.Remote, "origin")
	}
	return d.config.Remote
}

// findOrigin fetches the target if it is on a remote, and notes its tip.
func (d *draft) findOrigin(ctx context.Context) (err error) {
	target := worktree.Target{Branch: d.run.Target, Remote: d.remote()}
	if target.Remote != "" {
		if _, err := d.repo.RemoteURL(ctx, target.Remote); err != nil {
			return d.blame("remote", err)
		}
	}
	unreachable := d.repo.Fetch(ctx, target)
	d.run.Origin, err = d.repo.Tip(ctx, target)
	switch {
	case err != nil && unreachable != nil:
		return badInput(unreachable)
	case errors.Is(err, worktree.ErrNotFound):
		branches, _ := d.repo.Branches(ctx) // only for a suggestion
		return d.blame("target", fmt.Errorf("unknown target %q: there is no such branch; %s", target.Branch, didYouMean(target.Branch, branches, "`git branch` lists them")))
	case err != nil:
		return err
	case unreachable != nil:
		d.notices = append(d.notices, "the run starts from the last known tip: "+unreachable.Error())
	case target.Remote == "" && d.run.Job == "": // aimFiring has looked
		if behind, upstream, err := d.repo.Behind(ctx, target.Branch); err == nil && behind > 0 {
			d.notices = append(d.notices, fmt.Sprintf("%s is %d commit(s) behind %s; pull first, or set `remote` to land on the remote's tip", target.Branch, behind, upstream))
		}
	}
	return nil
}

func (d *draft) ownBranch() string { return "coppice/run-" + d.run.ID }

func (d *draft) chooseLanding(ctx context.Context) error {
	switch d.config.Land {
	case configs.LandMerge:
		d.run.Landing = worktree.Target{Branch: d.run.Target, Remote: d.remote()}
	case configs.LandBranch:
		d.run.Landing = worktree.Target{Branch: d.ownBranch()}
	case configs.LandPR:
		host, err := forge.ForRemote(ctx, d.repo, d.remote(), d.options.Env, d.procs)
		if err != nil {
			return d.blame("land", err)
		}
		return d.choosePullRequestBranch(ctx, host)
	}
	return nil
}
