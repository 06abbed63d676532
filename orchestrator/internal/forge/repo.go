package forge

import (
	"context"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/repository"
)

// ForRemote is Find for a remote of repo, by its name.
func ForRemote(ctx context.Context, repo *repository.Repo, remote string, env []string, l proc.Launcher) (*Forge, error) {
	url, err := repo.RemoteURL(ctx, remote)
	if err != nil {
		return nil, err
	}
	dir := repo.Root()
	if dir == "" {
		dir = repo.CommonDir()
	}
	return Find(url, env, l, dir)
}
