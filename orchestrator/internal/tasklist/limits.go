package tasklist

import (
	"context"
	"fmt"
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	maxEntries  = 5000
	maxBlockers = 200
	maxTodos    = 100
	maxHandover = 200

	maxLineBytes     = 500
	maxTextBytes     = 32 << 10
	maxMetadataBytes = 8 << 10
)

func checkSize(e record.Entry) error {
	metadata := 0
	for key, value := range e.Metadata {
		metadata += len(key) + len(value)
	}
	for _, field := range []struct {
		name        string
		size, limit int
	}{
		{"subject", len(e.Subject), maxLineBytes}, {"activeForm", len(e.ActiveForm), maxLineBytes},
		{"type", len(e.Type), maxLineBytes}, {"model", len(e.Model), maxLineBytes},
		{"description", len(e.Description), maxTextBytes}, {"command", len(e.Command), maxTextBytes},
		{"check", len(e.Check), maxTextBytes}, {"metadata", metadata, maxMetadataBytes},
	} {
		if field.size > field.limit {
			return refuse("the %s has %d bytes, and the limit is %d; put long text in a file", field.name, field.size, field.limit)
		}
	}
	if e.Subject == "" {
		return refuse("a task needs a subject")
	}
	if len(e.BlockedBy) > maxBlockers {
		return refuse("a task can be blocked by at most %d others", maxBlockers)
	}
	return nil
}

// makeRoom forgets the oldest entries that are over, if more would not fit.
func (t *turn) makeRoom(more int) error {
	excess := len(t.entries) + more - maxEntries
	if more == 0 || excess <= 0 {
		return nil
	}
	spare := t.removable(time.Now())
	if len(spare) < excess {
		return refuse("the list is full, with %d tasks that are not done; complete or delete some", maxEntries)
	}
	t.forget(spare[:excess])
	return nil
}

// removable returns the entries that were over before a time, and for which none
// waits. The newest stays, so that its number is not given out again.
func (t *turn) removable(before time.Time) []record.Entry {
	awaited := map[string]bool{}
	for _, e := range t.entries {
		for _, name := range e.BlockedBy {
			awaited[name] = awaited[name] || !over(e)
		}
	}
	return slices.DeleteFunc(t.sorted(), func(e record.Entry) bool {
		return !over(e) || e.ID == t.last || awaited[number(e)] || e.Updated.After(before)
	})
}

func (t *turn) forget(entries []record.Entry) {
	for _, e := range entries {
		if t.write(func() error { return record.Entries.Delete(t.ctx, t.Bus, number(e)) }) {
			delete(t.entries, e.ID)
		}
	}
}

// Collect removes the old entries that are over.
func (l *List) Collect(ctx context.Context, request protocol.CollectRequest) ([]protocol.Collected, error) {
	return serve(l, func(t *turn, request protocol.CollectRequest) ([]protocol.Collected, error) {
		old := t.removable(request.Before)
		if len(old) == 0 {
			return nil, nil
		}
		if !request.DryRun {
			t.forget(old)
		}
		return []protocol.Collected{{Kind: "tasks", Name: fmt.Sprintf("%d finished entries of the task list", len(old))}}, nil
	})(ctx, request)
}
