package daemon

import (
	"context"

	"coppice/internal/proc"
	"coppice/worktree"
)

// OpenRepo is worktree.Open, but starts no git where a living daemon has made its checks already.
func OpenRepo(ctx context.Context, dir string, env []string, procs *proc.Group) (*worktree.Repo, error) {
	if repo := worktree.Reopen(dir, env, procs); repo != nil {
		if HomeOf(repo.CommonDir()).locked() {
			return repo, nil
		}
		repo.Close()
	}
	return worktree.Open(ctx, dir, env, procs)
}
