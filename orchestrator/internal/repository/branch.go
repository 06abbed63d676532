package repository

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/internal/git"
	"coppice/worktree"
)

const remotePrefix = "refs/remotes/"

// CurrentBranch returns the branch of the checkout where Open was called, or "" if it is detached.
func (r *Repo) CurrentBranch(ctx context.Context) (string, error) { return r.git.Here().Branch(ctx) }

// Branches lists the local branches, sorted.
func (r *Repo) Branches(ctx context.Context) ([]string, error) {
	refs, err := r.git.Refs(ctx, git.BranchPrefix)
	if err != nil {
		return nil, fmt.Errorf("list branches: %w", err)
	}
	branches := make([]string, len(refs))
	for i, ref := range refs {
		branches[i] = strings.TrimPrefix(ref.Name, git.BranchPrefix)
	}
	return branches, nil
}

// DefaultBranch returns the local branch that is the project's main line, or ""
// if none can be told. A remote's HEAD counts only if it names a branch that
// exists both there and here: git does not update it when that branch is renamed.
func (r *Repo) DefaultBranch(ctx context.Context) (string, error) {
	refs, err := r.git.Refs(ctx, git.BranchPrefix, remotePrefix+"*/HEAD") // it leaves out a HEAD that dangles
	if err != nil {
		return "", err
	}
	var branches, candidates []string
	for _, ref := range refs {
		if branch, local := strings.CutPrefix(ref.Name, git.BranchPrefix); local {
			if !isKeptBranch(branch) {
				branches = append(branches, branch)
			}
		} else if branch = strings.TrimPrefix(ref.Target, strings.TrimSuffix(ref.Name, "HEAD")); ref.Name == remotePrefix+"origin/HEAD" {
			candidates = slices.Insert(candidates, 0, branch)
		} else {
			candidates = append(candidates, branch)
		}
	}
	if len(branches) == 1 {
		return branches[0], nil
	}
	exists := func(name string) bool { return slices.Contains(branches, name) }
	if !slices.ContainsFunc(candidates, exists) {
		if candidates, err = r.usualDefaults(ctx); err != nil {
			return "", err
		}
	}
	if i := slices.IndexFunc(candidates, exists); i >= 0 {
		return candidates[i], nil
	}
	return "", nil
}

// usualDefaults lists what the main line may be called where no remote says, the likeliest first.
func (r *Repo) usualDefaults(ctx context.Context) ([]string, error) {
	var first string
	bare, err := r.git.ConfigBool(ctx, "core.bare")
	if bare {
		first, err = r.git.Branch(ctx)
	}
	configured, configErr := r.git.Config(ctx, "init.defaultBranch")
	return []string{first, configured, "main", "master", "trunk", "develop"}, errors.Join(err, configErr)
}

func isKeptBranch(branch string) bool {
	return strings.HasPrefix(branch, "coppice/") || strings.HasPrefix(branch, "coppice-")
}

// Behind returns how many commits branch lacks of its upstream as last fetched.
// Without an upstream, it returns 0 and "".
func (r *Repo) Behind(ctx context.Context, branch string) (commits int, upstream string, err error) {
	refs, err := r.git.Refs(ctx, git.BranchPrefix+branch)
	if err != nil || len(refs) != 1 || refs[0].Name != git.BranchPrefix+branch || refs[0].Upstream == "" {
		return 0, "", err
	}
	tip, err := r.git.Resolve(ctx, refs[0].Upstream)
	if errors.Is(err, worktree.ErrNotFound) {
		return 0, "", nil
	} else if err != nil {
		return 0, "", err
	}
	commits, err = r.git.Count(ctx, refs[0].Commit, tip)
	return commits, strings.TrimPrefix(strings.TrimPrefix(refs[0].Upstream, remotePrefix), git.BranchPrefix), err
}

// Uncommitted lists the edited and the untracked files of the checkout that r was opened in.
func (r *Repo) Uncommitted(ctx context.Context) (edited, untracked []string, err error) {
	return r.git.Checkout(r.at.GitDir, r.at.Root).Uncommitted(ctx)
}

// createBranch makes branch at commit. It may exist only if it is there already.
func (r *Repo) createBranch(ctx context.Context, branch, commit string) error {
	err := r.git.SwapRef(ctx, git.BranchPrefix+branch, commit, "")
	if errors.Is(err, git.ErrMoved) {
		if at, _ := r.git.Resolve(ctx, git.BranchPrefix+branch); at == commit {
			return nil
		}
		err = errors.New("it exists, at another commit")
	}
	if err != nil {
		return fmt.Errorf("create branch %s: %w", branch, err)
	}
	return nil
}

// DeleteBranch removes branch, unless it has moved from expectedCommit, is gone or is checked out.
func (r *Repo) DeleteBranch(ctx context.Context, branch, expectedCommit string) error {
	busy, err := r.git.InUse(ctx, git.BranchPrefix+branch)
	if err == nil && !busy && expectedCommit != "" {
		err = r.git.DeleteRef(ctx, git.BranchPrefix+branch, expectedCommit)
	}
	if err != nil && !errors.Is(err, git.ErrMoved) {
		return fmt.Errorf("delete branch %s: %w", branch, err)
	}
	return nil
}

// IncludeInBranch makes sure that a branch of a run's own exists and holds
// commit. It creates or fast-forwards the branch, and drops nothing from it.
func (r *Repo) IncludeInBranch(ctx context.Context, branch, commit string) error {
	tip, err := r.Tip(ctx, worktree.Target{Branch: branch})
	if errors.Is(err, worktree.ErrNotFound) {
		return r.createBranch(ctx, branch, commit)
	} else if err != nil {
		return err
	}
	if included, err := r.git.IsAncestor(ctx, commit, tip); included || err != nil {
		return err
	}
	behind, err := r.git.IsAncestor(ctx, tip, commit)
	busy, busyErr := r.git.InUse(ctx, git.BranchPrefix+branch)
	if err := errors.Join(err, busyErr); err != nil {
		return err
	}
	if !behind || busy {
		return fmt.Errorf("the branch %s lacks commit %.10s and cannot be moved forward to it; merge that commit into it, or delete the branch", branch, commit)
	}
	return r.git.SwapRef(ctx, git.BranchPrefix+branch, commit, tip)
}
