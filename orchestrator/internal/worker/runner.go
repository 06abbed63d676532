package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"coppice/agents"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// runnerName is "" for the run's.
func (a *attempt) runnerName() string { return cmp.Or(a.Spec.Runner, a.kind.Runner) }

// runnerFor never falls back from the agent's runner to the run's, which might allow more.
func (a *attempt) runnerFor(typeName string) string {
	var kind agents.Type
	if typeName != "" {
		kind, _ = a.kit.FindType(typeName) // an unknown one has been refused
	}
	return cmp.Or(kind.Runner, a.runnerName())
}

// chooseRunner ends the attempt before it takes a slot, if its runner is known to be at a usage limit.
func (a *attempt) chooseRunner() (err error) {
	if a.Spec.Prompt == "" {
		return nil
	}
	if a.runner, err = a.kit.Runners().Find(a.runnerName()); err != nil {
		return &setback{protocol.Failed, record.ReasonModel, err.Error()}
	}
	if a.runner == nil {
		return nil
	}
	return a.runnerSetback(a.kit.Paused(a.runner))
}

// runnerSetback leaves an error that is no runner's as it is.
func (a *attempt) runnerSetback(err error) error {
	failure, ok := errors.AsType[*agents.RunnerError](err)
	switch {
	case !ok:
		return err
	case failure.PausedUntil.IsZero():
		return &setback{protocol.Failed, record.ReasonModel, failure.Error()}
	}
	a.result.Until = failure.PausedUntil
	return &setback{outcome: protocol.Paused, detail: failure.Error()}
}

// suitRunner gives a runner a plain folder of its own: it writes outside the sandbox, and may hand the path to other programs.
func (a *attempt) suitRunner(lease *worktree.Lease) {
	if a.runner != nil {
		lease.ReadOnly, lease.Folder = false, agents.LastFolder(a.transcript.entries)
		if lease.Strategy != worktree.Clone {
			lease.Strategy = worktree.Reuse
		}
	}
}

// handOver gives an agent its runner. It goes without ExitWorktree, since landing ends all that runs in the slot.
func (a *attempt) handOver(agent *agents.Agent) {
	if a.runner == nil {
		return
	}
	agent.Runner, agent.Model = a.runner, a.Spec.Model
	if a.Guest { // the slot's environment lacks the keys, and the runner needs its own
		withheld := slices.DeleteFunc(proc.Without(a.env, "PWD", "TMPDIR"), func(variable string) bool { return slices.Contains(a.slotEnv, variable) })
		agent.Runner = new(*a.runner)
		agent.Runner.Env = slices.Concat(withheld, a.runner.Env)
	}
	if !a.kind.ReadOnly {
		agent.Scratch = a.slot.Scratch
	}
	agent.Tools = slices.DeleteFunc(agent.Tools, func(tool agents.Tool) bool {
		name, _, _ := tool.Definition()
		return name == "EnterWorktree" || name == "ExitWorktree"
	})
}

// childModel passes a model on only to a child that has the same runner, and checks a key only for the built-in loop.
func (a *attempt) childModel(spec *record.Spec, kind agents.Type) error {
	spec.Runner = a.runnerFor(kind.Name)
	child, err := a.kit.Runners().Find(spec.Runner)
	switch {
	case err != nil:
		return err
	case child != nil:
		if a.runner != nil && a.runner.Name == child.Name {
			spec.Model = cmp.Or(spec.Model, a.Spec.Model)
		}
		_, err = child.Locate(a.env)
		return err
	case a.runner == nil:
		spec.Model = a.kit.Models().ForChild(a.model(), cmp.Or(spec.Model, a.model()))
	}
	return a.kit.Models().CheckKey(spec.Model, a.env)
}

// dropOwnFiles removes what the runner wrote for itself. A file that the base has is the project's.
func (a *attempt) dropOwnFiles(ctx context.Context) error {
	if a.runner == nil || !a.keepsWork() {
		return nil
	}
	var patterns []gitignore.Pattern
	for _, pattern := range a.runner.OwnFiles() {
		patterns = append(patterns, gitignore.ParsePattern(pattern, nil))
	}
	work, err := a.slot.Snapshot(ctx, "")
	if err != nil || work.IsZero() {
		return err
	}
	paths, err := a.repo.ChangedPaths(ctx, work)
	matcher := gitignore.NewMatcher(patterns)
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !matcher.Match(strings.Split(path, "/"), false) }); len(paths) == 0 {
		return err
	}
	tracked, err := a.repo.TrackedPaths(ctx, work.Base)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(a.slot.Dir())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // nothing is written through it
	if paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(tracked, path) }); len(paths) == 0 {
		return nil
	}
	for _, path := range paths {
		err = errors.Join(err, root.RemoveAll(path))
	}
	note := fmt.Sprintf("These are %s's own files, and do not land: %.2000s", a.runner.Name, strings.Join(paths, ", "))
	return errors.Join(err, a.transcript.Append(ctx, agents.Note(note)))
}
