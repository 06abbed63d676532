package configs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/internal/yamlfile"
)

// Worker says what a machine takes on in a cluster, be it through `coppice worker` or as the orchestrator.
type Worker struct {
	// Parallel is 0 for a machine that takes no tasks.
	Parallel int      `json:"parallel"`
	Labels   []string `json:"labels"`
	// Gates lets `coppice worker` run gates.
	Gates bool `json:"gates"`
	// Lease is how long the worker may stay silent before its tasks move on.
	Lease Duration `json:"lease"`
}

// DefaultLease leaves time, within half a minute, to notice a loss and act on it.
const DefaultLease = 20 * time.Second

const maxParallel = 10_000

func lease(v yamlfile.Value) Duration {
	d := v.Duration()
	if d < 4*time.Second || d > 28*time.Second {
		v.Errorf("want a duration from 4s to 28s")
	}
	return Duration(d)
}

// Serving returns the configuration under which a machine with c works for another's run. The run says
// what is to be done, and may narrow what agents can do. All else stays c's: where keys go, what is
// started beside the agent, and what the sandbox lets through. The caller settles PermissionMode.
func (c Config) Serving(run Config) Config {
	c.Gate, c.GateTimeout, c.Setup, c.SetupInputs, c.Land = run.Gate, run.GateTimeout, run.Setup, run.SetupInputs, run.Land
	c.Runner, c.Model, c.FallbackModel, c.PermissionMode = run.Runner, run.Model, run.FallbackModel, run.PermissionMode
	c.MaxTurns, c.MaxDepth, c.MaxAgents, c.BudgetUSD = run.MaxTurns, run.MaxDepth, run.MaxAgents, run.BudgetUSD
	c.Parallel, c.Retries, c.Protected = run.Parallel, run.Retries, run.Protected
	c.Review, c.Reflection = run.Review, run.Reflection
	c.Aliases, c.Models = slices.Concat(c.Aliases, run.Aliases), slices.Concat(c.Models, run.Models)
	for _, runner := range run.Runners { // its model is the run's to choose, but not its command
		if runner.Model != "" {
			c.Runners = append(slices.Clip(c.Runners), Runner{Name: runner.Name, Model: runner.Model})
		}
	}
	// A rule that a person typed is part of what they submit. One from a file counts by this machine's trust.
	typed := slices.DeleteFunc(slices.Clone(run.Permissions.Allow), func(r Rule) bool { return r.Source != "--allow" })
	c.Permissions = Permissions{
		Allow: slices.Concat(c.Permissions.Allow, typed),
		Ask:   slices.Concat(c.Permissions.Ask, run.Permissions.Ask),
		Deny:  slices.Concat(c.Permissions.Deny, run.Permissions.Deny),
	}
	c.Sandbox.Hidden = slices.Concat(c.Sandbox.Hidden, run.Sandbox.Hidden)
	return c
}

// With returns w with the flags of `coppice worker` on top.
func (w Worker) With(parallel *int, labels []string, gates bool) (Worker, error) {
	if w.Gates = w.Gates || gates; parallel != nil {
		w.Parallel = *parallel
	}
	if len(labels) > 0 {
		flag := yamlfile.Literal("--label", strings.Join(labels, ","))
		if w.Labels = flag.Root().Labels(); flag.Err() != nil {
			return w, flag.Err()
		}
	}
	switch {
	case w.Parallel < 0 || w.Parallel > maxParallel:
		return w, fmt.Errorf("--parallel: want a number from 0 to %d", maxParallel)
	case w.Parallel == 0 && !w.Gates:
		return w, errors.New("a worker with no places and no gates would do nothing; give it --parallel or --gates")
	}
	return w, nil
}
