package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const noteKind = "note"

// IsNote reports whether the entry holds nobody up, and is only to be dismissed.
func (e InboxEntry) IsNote() bool { return e.Kind == noteKind }

func (c *Client) notes(ctx context.Context, run string) (entries []InboxEntry, err error) {
	var notes []record.Note
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		notes, err = record.LoadNotes(ctx, bus, run)
		return err
	})
	for _, n := range notes {
		entries = append(entries, InboxEntry{ID: n.ID, Kind: noteKind, Run: n.Run, Agent: n.Agent, Agents: []string{n.Agent}, Text: n.Text, Asked: n.Time})
	}
	return entries, err
}

func (c *Client) hasNote(ctx context.Context, id string) (bool, error) {
	notes, err := c.notes(ctx, record.Every)
	return slices.ContainsFunc(notes, func(note InboxEntry) bool { return note.ID == id }), err
}

// Dismiss takes a note out of the inbox.
func (c *Client) Dismiss(ctx context.Context, id string) error {
	if known, err := c.hasNote(ctx, id); !known {
		return cmp.Or(err, badInput(fmt.Errorf("there is no note %q; `coppice inbox` lists them", id)))
	}
	_, err := call(ctx, c, protocol.DismissNote, id)
	return err
}
