package worktree

import (
	"context"

	"coppice/internal/proc"
)

// hasLanded reports whether the slot's base holds no change that is still to land.
func (s *Slot) hasLanded(ctx context.Context) bool {
	tip, err := s.repo.git().Here().Resolve(ctx, "HEAD")
	if s.lease.Target.Branch != "" {
		tip, err = s.repo.Tip(ctx, s.lease.Target)
	}
	if err != nil {
		return false
	}
	landed, _ := s.repo.git().IsAncestor(ctx, s.Base(), tip) // in doubt, it has not
	return landed
}

// readyForSetup decides where a setup that is due will run. On landed files it has
// the user's authority and credentials, so it must find nothing that a model left.
func (s *Slot) readyForSetup(ctx context.Context) error {
	switch {
	case !s.setupIsDue() || s.lease.trustsFiles():
		return nil
	case s.site.kind == gateKind || !s.hasLanded(ctx):
		return s.expose()
	case s.site.state.Exposed:
		return s.prepare(ctx, s.Base(), true)
	}
	return nil
}

// runConfinedSetup gives setup a sandbox of its own, with the network.
func (s *Slot) runConfinedSetup(ctx context.Context, command proc.Command) error {
	policy := s.policy()
	policy.Network = true
	setup := s.confine(s.inside.Load().git, policy)
	defer setup.box.Stop()
	return proc.Run(ctx, setup, command)
}
