package daemon

import (
	"context"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/repository"
)

// OpenRepo is repository.Open, but starts no git where a living daemon has made its checks already.
func OpenRepo(ctx context.Context, dir string, env []string, procs *proc.Group) (*repository.Repo, error) {
	if repo := repository.Reopen(dir, env, procs); repo != nil {
		if HomeOf(repo.CommonDir()).locked() {
			return repo, nil
		}
		repo.Close()
	}
	return repository.Open(ctx, dir, env, procs)
}
