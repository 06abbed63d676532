package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	branchPrefix = "refs/heads/"
	remotePrefix = "refs/remotes/"
)

// CurrentBranch returns the branch of the checkout where Open was called, or "" if it is detached.
func (r *Repo) CurrentBranch(ctx context.Context) (string, error) { return r.here().Branch(ctx) }

// Branches lists the local branches, sorted.
func (r *Repo) Branches(ctx context.Context) ([]string, error) {
	refs, err := r.git.Refs(ctx, branchPrefix)
	if err != nil {
		return nil, fmt.Errorf("list branches: %w", err)
	}
	branches := make([]string, len(refs))
	for i, ref := range refs {
		branches[i] = strings.TrimPrefix(ref.Name, branchPrefix)
	}
	return branches, nil
}

// DefaultBranch returns the local branch that is the project's main line, or ""
// if none can be told. A remote's HEAD counts only if it names a branch that
// exists both there and here: git does not update it when that branch is renamed.
func (r *Repo) DefaultBranch(ctx context.Context) (string, error) {
	branches, err := r.Branches(ctx)
	if err != nil {
		return "", err
	}
	// for-each-ref leaves out a HEAD that dangles.
	heads, err := r.git.Refs(ctx, remotePrefix+"*/HEAD")
	if err != nil {
		return "", err
	}
	var candidates []string
	for _, head := range heads {
		branch := strings.TrimPrefix(head.Target, strings.TrimSuffix(head.Name, "HEAD"))
		if head.Name == remotePrefix+"origin/HEAD" {
			candidates = slices.Insert(candidates, 0, branch)
		} else {
			candidates = append(candidates, branch)
		}
	}
	bare, bareErr := r.git.ConfigBool(ctx, "core.bare")
	first, firstErr := r.git.Branch(ctx)
	configured, err := r.git.Config(ctx, "init.defaultBranch")
	if err := errors.Join(bareErr, firstErr, err); err != nil {
		return "", err
	}
	if bare {
		candidates = append(candidates, first)
	}
	for _, name := range append(candidates, configured, "main", "master", "trunk", "develop") {
		if slices.Contains(branches, name) {
			return name, nil
		}
	}
	if branches = slices.DeleteFunc(branches, isKeptBranch); len(branches) == 1 {
		return branches[0], nil
	}
	return "", nil
}

func isKeptBranch(branch string) bool {
	return strings.HasPrefix(branch, "coppice/") || strings.HasPrefix(branch, "coppice-")
}

// Behind returns how many commits branch lacks of its upstream as last fetched.
// Without an upstream, it returns 0 and "".
func (r *Repo) Behind(ctx context.Context, branch string) (commits int, upstream string, err error) {
	refs, err := r.git.Refs(ctx, branchPrefix+branch)
	if err != nil || len(refs) != 1 || refs[0].Name != branchPrefix+branch || refs[0].Upstream == "" {
		return 0, "", err
	}
	tip, err := r.git.Resolve(ctx, refs[0].Upstream)
	if errors.Is(err, ErrNotFound) {
		return 0, "", nil
	} else if err != nil {
		return 0, "", err
	}
	commits, err = r.git.Count(ctx, refs[0].Commit, tip)
	return commits, strings.TrimPrefix(strings.TrimPrefix(refs[0].Upstream, remotePrefix), branchPrefix), err
}
