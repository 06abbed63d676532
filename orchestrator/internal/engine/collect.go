package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"coppice/messaging"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Collect removes what ended runs no longer need: the pins, superseded
// branches and old transcripts of tasks that succeeded. Unlanded work goes
// only when the request names its run or its branch.
func (e *Engine) Collect(ctx context.Context, request protocol.CollectRequest) ([]protocol.Collected, error) {
	e.collecting.Lock() // so that no run is resumed while its work is removed
	defer e.collecting.Unlock()
	runs, err := ask(e, func() ([]record.Run, error) { return e.listRuns(protocol.RunsRequest{}) })
	if err != nil {
		return nil, err
	}
	var ended []record.History
	names := map[string]bool{}
	for _, run := range runs {
		if run.Status == record.Running {
			continue
		}
		history, err := record.Load(ctx, e.bus, run.ID)
		if err != nil {
			return nil, err
		}
		ended, names[run.ID] = append(ended, history), true
		for _, state := range history.States {
			names[state.KeptOn] = state.KeptOn != ""
		}
	}
	for _, name := range request.Discard {
		if !names[name] {
			return nil, messaging.Refusal(fmt.Sprintf("%q is neither a run that has ended nor the branch of a task in one", name))
		}
	}
	c := collector{Engine: e, request: request}
	if c.replicas, err = e.replicas(ctx); err != nil {
		return nil, err
	}
	for _, history := range ended {
		if err := c.collectRun(ctx, history); err != nil {
			return nil, fmt.Errorf("run %s: %w", history.Run.ID, err)
		}
	}
	return c.removed, nil
}

type collector struct {
	*Engine
	request  protocol.CollectRequest
	removed  []protocol.Collected
	replicas map[string][]replica
}

// remove notes a thing, and removes it unless this is a dry run.
func (c *collector) remove(kind, name string, remove func() error) error {
	c.removed = append(c.removed, protocol.Collected{Kind: kind, Name: name})
	if c.request.DryRun {
		return nil
	}
	return remove()
}

func (c *collector) collectRun(ctx context.Context, h record.History) error {
	pins, err := c.repo.Pins(ctx, h.Run.ID)
	if err != nil {
		return err
	}
	spent := map[string]bool{} // prefixes and names of pins
	discarded := record.Update{Run: h.Run, States: map[int]record.State{}}
	for task, state := range h.States {
		ref := record.TaskRef{Run: h.Run.ID, Task: task}
		named := slices.Contains(c.request.Discard, h.Run.ID) || slices.Contains(c.request.Discard, state.KeptOn)
		if !named && state.Status != record.Landed && state.Status != record.Done {
			continue
		}
		spent[ref.Pins()], spent[record.GivenPin(h.Run.ID, state.Work.Commit)] = true, true
		if err := c.collectTask(ctx, h, ref, named); err != nil {
			return err
		}
		if !state.Status.Good() || state.Status == record.Kept && h.Specs[task].Flow.Role != "" {
			discarded.States[task] = record.State{
				Status: state.Status, Reason: state.Reason, Detail: "its work was discarded", Dropped: state.Dropped, Dismissed: state.Dismissed,
				Attempt: state.Attempt, Usage: state.Usage, Started: state.Started, Ended: state.Ended,
			}
		}
	}
	if err := cmp.Or(c.forget(ctx, h, discarded), c.collectReplicas(ctx, h, spent)); err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(pins)), func(name string) bool {
		return !spent[name] && !spent[name[:strings.LastIndex(name, "/")+1]]
	})
	if len(names) == 0 {
		return nil
	}
	return c.remove("pins", fmt.Sprintf("%d of run %s", len(names), h.Run.ID), func() error { return c.repo.Unpin(ctx, names) })
}

func (c *collector) collectTask(ctx context.Context, h record.History, ref record.TaskRef, named bool) error {
	state := h.States[ref.Task]
	if state.KeptOn != "" {
		if at, err := c.repo.Resolve(ctx, "refs/heads/"+state.KeptOn); err == nil && at == state.KeptCommit {
			if err := c.remove("branch", state.KeptOn, func() error { return c.repo.DeleteBranch(ctx, state.KeptOn, at) }); err != nil {
				return err
			}
		}
	}
	if !named && h.Run.Ended.After(c.request.Before) {
		return nil
	}
	stored, err := record.Transcripts.Has(ctx, c.bus, ref.Key())
	if err != nil || !stored {
		return err
	}
	return c.remove("transcript", h.Run.ID+"/"+h.Specs[ref.Task].ID, func() error { return record.Transcripts.Delete(ctx, c.bus, ref.Key()) })
}

// collectReplicas lets go of those of spent tasks' branches, and of all once a run that succeeded is old. It marks their pins as spent.
func (c *collector) collectReplicas(ctx context.Context, h record.History, spent map[string]bool) error {
	all := slices.Contains(c.request.Discard, h.Run.ID) || h.Run.Status == record.Succeeded && h.Run.Ended.Before(c.request.Before)
	branches := map[string]bool{}
	for task, state := range h.States {
		branches[state.KeptOn] = spent[record.TaskRef{Run: h.Run.ID, Task: task}.Pins()]
	}
	replicas := slices.DeleteFunc(c.replicas[h.Run.ID], func(r replica) bool { return !all && !branches[r.branch] })
	if len(replicas) == 0 {
		return nil
	}
	return c.remove("bundles", fmt.Sprintf("%d of run %s", len(replicas), h.Run.ID), func() error {
		for _, r := range slices.Backward(replicas) { // each may build on the one before
			if err := courier.Bundles.Delete(ctx, c.bus, r.name()); err != nil {
				return err
			}
			spent[r.pin()] = true
		}
		return nil
	})
}

// forget stores that tasks have no work any more, so that `resume` starts them afresh.
func (c *collector) forget(ctx context.Context, h record.History, update record.Update) error {
	if len(update.States) == 0 || c.request.DryRun {
		return nil
	}
	if _, err := record.Runs.Append(ctx, c.bus, h.Run.ID, h.Position, update); err != nil {
		return err
	}
	_, err := ask(c.Engine, func() (protocol.None, error) {
		c.lastEnded = nil
		return protocol.None{}, nil
	})
	return err
}
