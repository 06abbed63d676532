package orchestrator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"coppice/messaging"
)

// Attach passes an agent's transcript to show as it grows, with the agent's mail
// to the user as entries of the kind "mail", and sends the agent each text from
// typed. It returns once typed is closed and the agent has ended.
func (c *Client) Attach(ctx context.Context, agent string, typed <-chan string, show func(LogEntry)) error {
	f, err := c.findTask(ctx, agent)
	if err != nil {
		return err
	}
	view := attachment{Client: c, found: f}
	for {
		ended := f.tasks[f.task.Task].State.Status.Final()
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
		if f.mirror, err = c.mirrorOf(ctx, f.run.ID); err != nil {
			return err
		}
	}
}

type attachment struct {
	*Client
	found
	transcript, mail messaging.Position
}

func (a *attachment) catchUp(ctx context.Context, show func(LogEntry)) (err error) {
	var entries []LogEntry
	a.transcript, err = a.readLogs(ctx, a.ref().TaskRef, a.transcript, func(entry LogEntry) { entries = append(entries, entry) })
	if err != nil {
		return err
	}
	mail, last, err := a.userMail(ctx, a.mail)
	a.mail = last
	for _, m := range mail {
		if m.From.Address == a.ref().Address() {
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
	receipts, err := a.Send(ctx, a.run.ID+"/"+a.task.ID, text)
	if _, refused := errors.AsType[*InputError](err); refused {
		a.options.Warn(err.Error())
		return nil
	}
	for _, receipt := range receipts {
		a.options.Warn("sent. " + receipt.Outlook)
	}
	return err
}
