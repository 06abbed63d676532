package worker

import (
	"context"
	"slices"
	"sync"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// transcript is a task's journal of entries. Its appends are conditional, so an
// attempt that was superseded cannot add to it.
type transcript struct {
	bus   *messaging.Bus
	key   string
	spent func(total agents.Usage)

	mu sync.Mutex
	// before, if set, must succeed before an entry that a model will read is stored.
	before   func() error
	position messaging.Position
	entries  []agents.Entry
	total    agents.Usage
}

func (a *attempt) openTranscript(ctx context.Context) (*transcript, error) {
	t := &transcript{bus: a.Bus, key: a.ref.Key(), spent: func(total agents.Usage) {
		a.notify(protocol.ActivityNotice{Usage: &total})
	}}
	if a.ref.Attempt == 1 {
		return t, nil
	}
	batches, last, err := record.Transcripts.Read(ctx, a.Bus, t.key, 0)
	if err != nil {
		return nil, err
	}
	t.position = last
	t.remember(slices.Concat(batches...))
	return t, nil
}

func (t *transcript) remember(entries []agents.Entry) {
	t.entries = append(t.entries, entries...)
	for _, entry := range entries {
		t.total.Add(entry.Usage)
	}
}

// Load implements agents.Transcript.
func (t *transcript) Load(context.Context) ([]agents.Entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.entries), nil
}

// Append implements agents.Transcript.
func (t *transcript) Append(ctx context.Context, entries ...agents.Entry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.before != nil && slices.ContainsFunc(entries, func(e agents.Entry) bool { return e.Kind != agents.Note("").Kind }) {
		if err := t.before(); err != nil {
			return err
		}
	}
	// A write that is abandoned half way would leave the position unknown.
	position, err := record.Transcripts.Append(context.WithoutCancel(ctx), t.bus, t.key, t.position, entries)
	if err != nil {
		return err
	}
	before := t.total
	t.position = position
	t.remember(entries)
	if t.total != before {
		t.spent(t.total)
	}
	return nil
}

func (t *transcript) usage() agents.Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}
