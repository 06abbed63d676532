package orchestrator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// JointTest is what the gate made of everyone's unfinished work together.
type JointTest struct {
	Target string `json:"target"`
	Gate   string `json:"gate"`
	// Passed is false if the gate failed, or if any work had to be left out.
	Passed   bool `json:"passed"`
	GateRuns int  `json:"gate_runs"`
	// Agents names those whose work was tested.
	Agents   []string       `json:"agents"`
	Failures []JointFailure `json:"failures"`
}

// JointFailure is one thing that a JointTest found.
type JointFailure struct {
	// Kind is "together" for agents who each pass alone, "alone", "target" if that fails
	// by itself, or "conflict" for work that was left out since it does not merge with the rest.
	Kind   string   `json:"kind"`
	Agents []string `json:"agents"`
	Paths  []string `json:"paths,omitempty"`
	// Output is the part of the gate's output that matters, and Log the file with all of it.
	Output string `json:"output,omitempty"`
	Log    string `json:"log,omitempty"`
}

// TestTogether runs the gate on all the unfinished work for the target, and lands nothing.
// With no gate in the configuration, it uses that of the latest active run.
func (c *Client) TestTogether(ctx context.Context) (JointTest, error) {
	d, err := c.draftForTest(ctx)
	if err != nil {
		return JointTest{}, err
	}
	d.confine(ctx)
	request := protocol.TogetherRequest{ID: rand.Text(), Target: worktree.Target{Branch: d.run.Target, Remote: d.remote()}, Gate: d.settings().Gate(c.options.Env)}
	var result protocol.Together
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		if result, err = protocol.TestTogether.Call(ctx, bus, request); ctx.Err() != nil {
			_ = protocol.AbandonTest.Publish(bus, request.ID) // a daemon that is gone tests no more
		}
		return err
	})
	if err != nil {
		return JointTest{}, err
	}
	if result.ByModel {
		for _, text := range d.notices {
			c.options.Warn(text)
		}
	}
	return describeTest(request, result), nil
}

func (c *Client) draftForTest(ctx context.Context) (*draft, error) {
	d, err := c.newDraft(record.FromBranches, 0)
	if err != nil {
		return nil, err
	}
	runs, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{Active: true, Limit: 1})
	if err != nil {
		return nil, err
	}
	if d.config.Gate == "" && len(runs) > 0 {
		history, err := c.history(ctx, runs[0].ID)
		if err := errors.Join(err, d.reconfigure(history.Settings)); err != nil {
			return nil, err
		}
	}
	if d.config.Gate == "" {
		return nil, badInput(errors.New("no gate is set, so there is nothing to test with; pass --gate, or set `gate` in .coppice.yaml"))
	}
	if d.run.Target = d.config.Target; d.run.Target == "" && len(runs) > 0 {
		d.run.Target = runs[0].Target
	} else if d.run.Target == "" {
		d.run.Target, err = c.repo.DefaultBranch(ctx)
	}
	if err != nil || d.run.Target == "" {
		return nil, cmp.Or(err, badInput(errors.New("no branch is plainly the main one; name it with --target")))
	}
	return d, d.findOrigin(ctx)
}

func describeTest(request protocol.TogetherRequest, result protocol.Together) JointTest {
	name, found := shortNames(slices.Concat(result.Authors...)), result.Rehearsal
	test := JointTest{Target: request.Target.Branch, Gate: request.Gate.Command, GateRuns: found.GateRuns, Agents: []string{}, Failures: []JointFailure{}}
	for i, author := range result.Authors {
		if _, leftOut := found.Conflicted[i]; !leftOut {
			test.Agents = append(test.Agents, name(author)...)
		}
	}
	slices.Sort(test.Agents)
	for _, f := range found.Failures {
		failure := JointFailure{Kind: []string{"target", "alone", "together"}[min(2, len(f.Changes))], Agents: []string{}, Output: f.Detail, Log: f.Log}
		for _, i := range f.Changes {
			failure.Agents = append(failure.Agents, name(result.Authors[i])...)
		}
		slices.Sort(failure.Agents)
		test.Failures = append(test.Failures, failure)
	}
	for _, i := range slices.Sorted(maps.Keys(found.Conflicted)) {
		test.Failures = append(test.Failures, JointFailure{Kind: "conflict", Agents: name(result.Authors[i]), Paths: found.Conflicted[i]})
	}
	test.Passed = len(test.Failures) == 0
	return test
}
