package record

import (
	"time"

	"coppice/configs"
	"coppice/worktree"
)

// Settings is a run's configuration.
type Settings struct {
	Config configs.Config `json:"config"`
	// Flags holds, by flag, what came from flags and variables, which `resume` keeps.
	Flags map[string][]string `json:"overrides,omitempty"`
	// Inputs holds those that the task file was given.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Clone is where the run was started or last resumed, on a cluster. In any other it has only the authority that that one gives.
	Clone string `json:"clone,omitempty"`
	// Confine is nil when the run uses no sandbox.
	Confine *worktree.Confinement `json:"confine,omitempty"`
}

// Gate returns the gate that the settings describe, to be run with env.
func (s Settings) Gate(env []string) worktree.Gate {
	c := s.Config
	gate := worktree.Gate{
		Command: c.Gate, Timeout: time.Duration(c.GateTimeout), Env: env, Parallel: c.GateParallel,
		Setup: worktree.Setup{Command: c.Setup, Inputs: c.SetupInputs}, Strategy: worktree.Strategy(c.Worktrees.Strategy),
	}
	if c.GateSandbox {
		gate.Confine = s.Confine
	}
	for _, rule := range c.Regenerate {
		gate.Regenerate = append(gate.Regenerate, worktree.Regenerate{Paths: rule.Paths, Run: rule.Run})
	}
	return gate
}
