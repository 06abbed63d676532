package engine

import (
	"cmp"
	"context"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

func (e *Engine) mayLand(ctx context.Context, landing worktree.Target, commit string) error {
	if e.fleet == nil {
		return nil
	}
	if landing.Remote == "" {
		e.replicateLanding(ctx, landing, commit)
	}
	return e.fleet.MayLand(ctx)
}

// machine returns the orchestrator's settings as they are now.
func (f *fleet) machine() authority.Machine {
	if machine, err := f.Reload(); err == nil { // commands here report a broken file
		f.Machine = machine
	}
	return f.Machine
}

// host makes a run from another clone a guest of this machine, as it is of any worker.
// The keys are this machine's, so for every run it alone says where they go.
func (f *fleet) host(r *run) {
	machine := f.machine()
	r.config.Providers, r.config.Search = machine.Config.Providers, machine.Config.Search
	if r.host = nil; r.clone != f.Clone {
		r.host, r.Root, r.config.Plugins = &machine, machine.Place.Root, machine.Config.Plugins
	}
}

// FitGate returns the gate as this machine runs it for whoever has sent a request.
func (e *Engine) FitGate(ctx context.Context, gate worktree.Gate) (worktree.Gate, error) {
	if !messaging.FromCluster(ctx) {
		return gate, nil
	}
	return ask(e, func() (worktree.Gate, error) { return e.fleet.machine().FitGate(gate, nil), nil })
}

// reaim makes the origin of a run from another clone a commit that this one has.
func (e *Engine) reaim(ctx context.Context, run *record.Run, config configs.Config, env []string) error {
	if !messaging.FromCluster(ctx) {
		return nil
	}
	remote := remoteOf(config)
	repo, target := e.repo.WithEnv(env), worktree.Target{Branch: run.Target, Remote: remote}
	unreachable := repo.Fetch(ctx, target)
	if run.PullRequest != "" { // the run goes on from the pull request's branch
		_ = repo.Fetch(ctx, worktree.Target{Branch: run.Landing.Branch, Remote: remote}) // failing that, from the tip
	}
	if _, err := repo.Resolve(ctx, run.Origin); err == nil && (remote != "" || !run.Activated.IsZero()) {
		return nil
	}
	tip, err := repo.Tip(ctx, target)
	if unreachable != nil && err != nil {
		return messaging.Refusal("the orchestrator cannot fetch " + unreachable.Error())
	} else if err != nil {
		return messaging.Refusal("the orchestrator's clone has no branch " + run.Target + "; name another with --target, or set `remote`")
	}
	run.Origin = tip
	return nil
}

func remoteOf(config configs.Config) string {
	if config.Land == configs.LandPR {
		return cmp.Or(config.Remote, "origin")
	}
	return config.Remote
}
