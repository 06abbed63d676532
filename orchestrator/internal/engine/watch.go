package engine

import (
	"context"
	"fmt"
	"slices"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// watch answers when the run differs from what the cursor saw, or has ended.
func (e *Engine) watch(ctx context.Context, request protocol.WatchRequest) (protocol.Progress, error) {
	progress, err := await(e, func(reply func(protocol.Progress, error)) {
		r := e.active[request.Run]
		if r == nil && e.lastEnded != nil && e.lastEnded.ID == request.Run {
			r = e.lastEnded
		}
		switch {
		case r == nil && e.headers[request.Run].ID == "":
			reply(protocol.Progress{}, noSuchRun(request.Run))
		case r == nil:
			reply(protocol.Progress{}, nil)
		case r.Status == record.Running && !request.AtOnce && request.Cursor == r.cursor():
			r.watchers = append(r.watchers, func() { reply(r.since(request.Cursor), nil) })
		default:
			reply(r.since(request.Cursor), nil)
		}
	})
	if err != nil || progress.Run.ID != "" {
		return progress, err
	}
	history, err := record.Load(ctx, e.bus, request.Run)
	return newRun(history).since(request.Cursor), err
}

func noSuchRun(id string) error {
	return messaging.Refusal(fmt.Sprintf("there is no run %q; `coppice runs` lists them", id))
}

func (r *run) notifyWatchers() {
	for _, watcher := range r.watchers {
		watcher()
	}
	r.watchers = nil
}

func (r *run) cursor() protocol.Cursor {
	return protocol.Cursor{Epoch: r.epoch, Version: r.version, Notices: len(r.notices)}
}

func (r *run) since(seen protocol.Cursor) protocol.Progress {
	if seen.Epoch != r.epoch {
		seen.Version = 0
	}
	progress := protocol.Progress{
		Cursor: r.cursor(), Run: r.Run, Gate: r.config.Gate,
		Inbox: r.inbox(), Notices: r.notices[min(seen.Notices, len(r.notices)):],
	}
	for _, t := range r.tasks {
		if t.version > seen.Version {
			progress.Tasks = append(progress.Tasks, t.view())
		}
	}
	return progress
}

func (t *task) view() protocol.TaskView {
	view := protocol.TaskView{Task: t.index, ID: t.spec.ID, Type: t.spec.Type, State: t.State, Activity: t.activity, Dir: t.dir}
	view.State.Paths, view.State.Feedback.Text = nil, ""
	if t.waitsForPerson() || t.idle {
		view.State.Status = record.Waiting
	}
	if t.Asleep && t.Halt == nil {
		view.Activity = t.sleepsFor()
	}
	if parent := t.parent(); parent != nil {
		view.Parent = parent.spec.ID
	}
	return view
}

func (e *Engine) listRuns(request protocol.RunsRequest) ([]record.Run, error) {
	ids := e.order
	if request.ID != "" {
		if ids = []string{request.ID}; e.active[request.ID] == nil && e.headers[request.ID].ID == "" {
			return nil, noSuchRun(request.ID)
		}
	}
	var runs []record.Run
	for _, id := range slices.Backward(ids) {
		if request.Limit > 0 && len(runs) == request.Limit {
			break
		}
		if r := e.active[id]; r != nil {
			runs = append(runs, r.Run)
		} else if !request.Active {
			runs = append(runs, e.headers[id])
		}
	}
	return runs, nil
}
