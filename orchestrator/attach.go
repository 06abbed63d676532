package orchestrator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Attach passes an agent's transcript to show as it grows, with the agent's mail
// to the user as entries of the kind "mail", and sends the agent each text from
// typed. It returns once typed is closed and the agent has ended. Of a session it
// shows only that mail, and the session ends by going away.
func (c *Client) Attach(ctx context.Context, agent string, typed <-chan string, show func(LogEntry)) error {
	party, err := c.findParty(ctx, agent)
	if err != nil {
		return err
	}
	view := attachment{Client: c, party: party}
	for {
		ended, err := view.hasEnded(ctx)
		if err != nil {
			return err
		}
		if err := view.catchUp(ctx, show); err != nil || ended && typed == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followPause):
		case text, open := <-typed:
			if !open {
				typed = nil
			} else if err := view.send(ctx, text); err != nil {
				return err
			}
		}
	}
}

// findParty takes a name for a session's, unless an agent of an active run has it too.
func (c *Client) findParty(ctx context.Context, name string) (record.Party, error) {
	entries, err := call(ctx, c, protocol.Directory, protocol.DirectoryRequest{})
	if err != nil {
		return record.Party{}, err
	}
	entries = slices.DeleteFunc(entries, func(e protocol.Entry) bool { return !e.ReadsMail() || e.Name != name && e.FullName() != name })
	if len(entries) == 1 {
		return entries[0].Party, nil
	}
	f, err := c.findTask(ctx, name)
	if err != nil {
		return record.Party{}, err
	}
	return record.AgentOf(f.ref().TaskRef, f.task.ID), nil
}

type attachment struct {
	*Client
	party            record.Party
	transcript, mail messaging.Position
}

func (a *attachment) hasEnded(ctx context.Context) (bool, error) {
	entries, err := call(ctx, a.Client, protocol.Directory, protocol.DirectoryRequest{Run: a.party.Run})
	return !slices.ContainsFunc(entries, func(e protocol.Entry) bool {
		return e.Party == a.party && (e.Status == protocol.Online || e.Kind == record.AgentParty && !record.Status(e.Status).Final())
	}), err
}

func (a *attachment) catchUp(ctx context.Context, show func(LogEntry)) (err error) {
	var entries []LogEntry
	if ref, isAgent := a.party.Address.Task(); isAgent {
		a.transcript, err = a.readLogs(ctx, ref, a.transcript, func(entry LogEntry) { entries = append(entries, entry) })
	}
	if err != nil {
		return err
	}
	mail, last, err := a.userMail(ctx, a.mail)
	a.mail = last
	for _, m := range mail {
		if m.From.Address == a.party.Address {
			entries = append(entries, LogEntry{Time: m.Time, Kind: "mail", Text: m.Text})
		}
	}
	slices.SortStableFunc(entries, func(x, y LogEntry) int { return x.Time.Compare(y.Time) })
	for _, entry := range entries {
		show(entry)
	}
	return err
}

// send only warns of a refusal, since the next line may fare better.
func (a *attachment) send(ctx context.Context, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	receipts, err := a.Send(ctx, a.party.FullName(), text)
	if _, refused := errors.AsType[*InputError](err); refused {
		a.options.Warn(err.Error())
		return nil
	}
	for _, receipt := range receipts {
		a.options.Warn("sent. " + receipt.Outlook)
	}
	return err
}
