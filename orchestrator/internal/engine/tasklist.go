package engine

import (
	"context"
	"slices"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Header implements tasklist.Runs.
func (e *Engine) Header(id string) (record.Run, error) {
	return ask(e, func() (record.Run, error) {
		if r := e.active[id]; r != nil {
			return r.Run, nil
		}
		return e.headers[id], nil
	})
}

// CurrentRuns implements tasklist.Runs.
func (e *Engine) CurrentRuns() ([]string, error) {
	return ask(e, func() ([]string, error) {
		ids := e.latestRuns(false)
		if last := len(e.order) - 1; last >= 0 && !slices.Contains(ids, e.order[last]) {
			ids = slices.Insert(ids, 0, e.order[last])
		}
		return ids, nil
	})
}

// Tasks implements tasklist.Runs.
func (e *Engine) Tasks(ctx context.Context, id string) ([]protocol.RunTask, error) {
	return look(ctx, e, id, func(r *run) []protocol.RunTask {
		tasks := make([]protocol.RunTask, len(r.tasks))
		for i, t := range r.tasks {
			tasks[i] = protocol.RunTask{Party: t.party(), Spec: t.spec, State: t.view().State}
		}
		return tasks
	})
}
