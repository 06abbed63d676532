package daemon

import (
	"context"

	"coppice/configs"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/overlap"
	"coppice/worktree"
)

func (d *daemon) watchOverlaps(ctx context.Context) (*overlap.Service, error) {
	return overlap.Start(ctx, overlap.Options{
		Bus: d.bus, Repo: d.repo, Engine: d.engine, Post: d.post, SessionTarget: d.sessionTarget, Dir: d.home.path("overlaps"), Log: d.Log,
	})
}

// sessionTarget returns the configured target, or else the default branch, and the files that are regenerated on the way there.
func (d *daemon) sessionTarget(ctx context.Context) (target worktree.Target, gate worktree.Gate) {
	place := authority.Place{Root: d.repo.Root(), CommonDir: d.CommonDir, Env: d.Env}
	standing, err := place.Standing()
	config, _, _ := configs.Load(configs.Sources{Root: place.Root, Env: d.Env, Trusted: err == nil && standing.Trusted()}) // commands report a broken file
	if target = (worktree.Target{Branch: config.Target, Remote: config.Remote}); target.Branch == "" {
		target.Branch, _ = d.repo.DefaultBranch(ctx) // without one, only what is uncommitted counts
	}
	for _, rule := range config.Regenerate {
		gate.Regenerate = append(gate.Regenerate, worktree.Regenerate{Paths: rule.Paths, Run: rule.Run})
	}
	return target, gate
}
