package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/post"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// endedRunsSearched bounds the search for a bare name. RUN/ID reaches any run.
const endedRunsSearched = 20

// look reads a run, active or not. Only an active one is read in the loop.
func look[T any](ctx context.Context, e *Engine, id string, read func(*run) T) (result T, _ error) {
	seen, err := ask(e, func() (bool, error) {
		r := e.active[id]
		if r != nil {
			result = read(r)
		} else if e.headers[id].ID == "" {
			return false, noSuchRun(id)
		}
		return r != nil, nil
	})
	if err != nil {
		return *new(T), err
	}
	if seen {
		return result, nil
	}
	history, err := record.Load(ctx, e.bus, id)
	if err != nil {
		return result, err
	}
	return read(newRun(history)), nil
}

func (r *run) task(index int) *task {
	if r == nil || index < 0 || index >= len(r.tasks) {
		return nil
	}
	return r.tasks[index]
}

func (e *Engine) activeTask(ref record.TaskRef) *task { return e.active[ref.Run].task(ref.Task) }

func (t *task) party() record.Party { return record.AgentOf(t.ref().TaskRef, t.spec.ID) }

func (t *task) entry() protocol.Entry {
	view := t.view()
	entry := protocol.Entry{Party: t.party(), Status: string(view.State.Status), Task: t.spec.Subject, Dir: t.dir, Reach: t.reach()}
	if t.hasModel() {
		entry.Type = cmp.Or(t.spec.Type, "general-purpose")
	}
	switch {
	case t.Status == record.Pending && t.unmet > 0:
		entry.WaitsFor = "needs " + listPaths(t.spec.Needs)
	case view.State.Status == record.Waiting || t.Status == record.Queued || len(t.waits) > 0:
		entry.WaitsFor = view.Activity
	}
	if !t.Status.Final() {
		entry.Files = t.Paths
	}
	if parent := t.parent(); parent != nil {
		entry.Parent = parent.ref().Address()
	} else if t.spec.Author != nil {
		entry.Parent = t.spec.Author.Address
	}
	return entry
}

func (t *task) reach() protocol.Reach {
	if spawn := t.spec.Spawn; spawn != nil {
		return protocol.ReachOf(agents.Authority{Mode: spawn.Authority.Mode, ReadOnly: spawn.Snapshot != ""})
	}
	return protocol.ReachOf(agents.Authority{Mode: t.run.config.PermissionMode})
}

// entries returns the run's agents, or with an id only that one.
func (r *run) entries(id string) (entries []protocol.Entry) {
	for _, t := range r.tasks {
		if !t.Dropped && (id == "" || t.spec.ID == id) {
			entries = append(entries, t.entry())
		}
	}
	return entries
}

func (e *Engine) entriesOf(ctx context.Context, runs []string, id string) (all []protocol.Entry, _ error) {
	for _, each := range runs {
		entries, err := look(ctx, e, each, func(r *run) []protocol.Entry { return r.entries(id) })
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// latestRuns returns the ids of the active runs, or of those that ended lately.
func (e *Engine) latestRuns(ended bool) (ids []string) {
	wanted := len(e.active)
	if ended {
		wanted = endedRunsSearched
	}
	for _, id := range slices.Backward(e.order) {
		if len(ids) == wanted {
			break
		}
		if (e.active[id] == nil) == ended {
			ids = append(ids, id)
		}
	}
	return ids
}

// Find implements post.Agents.
func (e *Engine) Find(ctx context.Context, name string, in post.Scope) ([]protocol.Entry, error) {
	runs, err := ask(e, func() ([]string, error) {
		if run, id, _ := strings.Cut(name, "/"); e.headers[run].ID != "" && id != "" {
			name = id
			return []string{run}, nil
		}
		if in.Run != "" {
			return []string{in.Run}, nil
		}
		return e.latestRuns(in.Ended), nil
	})
	if err != nil || name == "" {
		return nil, err
	}
	return e.entriesOf(ctx, runs, name)
}

// Describe implements post.Agents.
func (e *Engine) Describe(ctx context.Context, ref record.TaskRef) (protocol.Entry, error) {
	entry, err := look(ctx, e, ref.Run, func(r *run) (entry protocol.Entry) {
		if t := r.task(ref.Task); t != nil {
			entry = t.entry()
		}
		return entry
	})
	if err == nil && entry.Address == "" {
		err = messaging.Refusal("the run has no such task")
	}
	return entry, err
}

// List implements post.Agents.
func (e *Engine) List(ctx context.Context, request protocol.DirectoryRequest) ([]protocol.Entry, error) {
	runs, err := ask(e, func() ([]string, error) {
		runs, more := e.latestRuns(false), []string{request.Run}
		if request.Latest && len(e.order) > 0 {
			more = append(more, e.order[len(e.order)-1])
		}
		for _, id := range more {
			if id != "" && !slices.Contains(runs, id) {
				runs = append(runs, id)
			}
		}
		return runs, nil
	})
	if err != nil {
		return nil, err
	}
	return e.entriesOf(ctx, runs, "")
}
