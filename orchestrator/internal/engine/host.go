package engine

import (
	"cmp"
	"context"
	"slices"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// Host is the orchestrator's machine in a cluster, where a run may have been drafted, or begun, on another.
type Host struct {
	// Place has the main checkout.
	Place authority.Place
	// Config is the last of Place's that could be read.
	Config configs.Config
	// Owns reports whether a folder is a checkout of this very clone.
	Owns func(root string) bool
	// MayLand returns nil only while no other orchestrator can be landing.
	MayLand func(context.Context) error
}

func (h *Host) mayLand(ctx context.Context) error {
	if h == nil {
		return nil
	}
	return h.MayLand(ctx)
}

// settle replaces the paths of another machine in a run, and keeps this one's secrets out of its sandbox.
// The keys are this machine's, so it alone says where they go.
func (h *Host) settle(r *run) {
	if h == nil {
		return
	}
	if config, err := h.Place.Settings(); err == nil { // commands here report a broken file
		h.Config = config
	}
	own := h.Config
	r.config.Providers, r.config.Search = own.Providers, own.Search
	if r.Root != h.Place.Root && (r.Root == "" || !h.Owns(r.Root)) {
		r.Root, r.config.Plugins = h.Place.Root, own.Plugins
	}
	if r.confine != nil {
		confine := *r.confine
		confine.Hidden = slices.Concat(confine.Hidden, h.Place.Expand(own.Sandbox.Hidden))
		r.confine = &confine
	}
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

// catchUp learns what a predecessor in another clone has landed, and makes the run's own branch again if that held nothing yet.
// Where either fails, the queue says what is wrong before it lands anything.
func (e *Engine) catchUp(r *run, fetched map[worktree.Target]bool) {
	if e.host == nil {
		return
	}
	if target := (worktree.Target{Branch: r.Target, Remote: remoteOf(r.config)}); !fetched[target] {
		fetched[target] = true
		_ = e.repo.Fetch(e.ctx, target)
	}
	if _, err := e.repo.Tip(e.ctx, r.Landing); err != nil && r.HasOwnBranch() && r.Landings == 0 {
		_ = e.repo.IncludeInBranch(e.ctx, r.Landing.Branch, r.Origin)
	}
}
