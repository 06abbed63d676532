package orchestrator

import (
	"context"
	"errors"
	"fmt"

	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

// strategy is the configured one, or the default while the configuration is broken.
func (c *Client) strategy() worktree.Strategy {
	s, err := c.load(c.options.Flags)
	if err != nil {
		return worktree.Auto
	}
	return worktree.Strategy(s.config.Worktrees.Strategy)
}

// checkStrategy refuses a run whose strategy does not work here. Auto and reuse always do.
func (d *draft) checkStrategy(ctx context.Context) error {
	wanted := worktree.Strategy(d.config.Worktrees.Strategy)
	if wanted == worktree.Auto || wanted == worktree.Reuse {
		return nil
	}
	choice, err := call(ctx, d.Client, protocol.Choose, wanted)
	if err == nil && choice.Strategy == "" {
		return badInput(errors.New(choice.Why))
	}
	return err
}

func (c *Client) explainStrategy(ctx context.Context) Check {
	choice, err := call(ctx, c, protocol.Choose, c.strategy())
	if err != nil {
		choice.Why = err.Error()
	}
	if choice.Strategy == "" {
		return problem("strategy", choice.Why, "set `worktrees: {strategy: auto}`")
	}
	return passed("strategy", fmt.Sprintf("%s, because %s", choice.Strategy, choice.Why))
}
