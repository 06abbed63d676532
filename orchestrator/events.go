package orchestrator

import (
	"context"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// Event is something that happened. Later releases may add kinds and statuses.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is run, task, gate, inbox, notice or mail.
	Kind string `json:"kind"`
	// Run is "" for mail between sessions and people.
	Run string `json:"run,omitempty"`
	// ID is a task's, an inbox entry's or a message's.
	ID string `json:"id,omitempty"`
	// Status is the new one of a run or a task. A gate run is running, passed or
	// failed, and an inbox entry is waiting, approved, denied or answered.
	Status Status `json:"status,omitempty"`
	// Tasks are those in a gate run, or those that asked.
	Tasks  []string `json:"tasks,omitempty"`
	Reason string   `json:"reason,omitempty"`
	Text   string   `json:"text,omitempty"`
	Commit string   `json:"commit,omitempty"`
	Branch string   `json:"branch,omitempty"`
	// Log is the file with a gate's output.
	Log string `json:"log,omitempty"`
	// CostUSD is the run's or the task's so far.
	CostUSD float64 `json:"cost_usd,omitempty"`
	// From and To are the full names of a message's parties.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// EventsRequest chooses events. Without Run or Since, they are the latest run's or, with Follow, all from now on.
type EventsRequest struct {
	Run   string
	Since time.Time
	// Follow waits for more: until Run has ended, or else for as long as the context lasts.
	Follow bool
}

// Events passes events to show, oldest first. Each comes once, also if the daemon restarts meanwhile.
func (c *Client) Events(ctx context.Context, request EventsRequest, show func(Event)) error {
	feed := &eventFeed{EventsRequest: request}
	if request.Run != "" || request.Since.IsZero() && !request.Follow {
		run, err := c.findRun(ctx, request.Run)
		if err != nil {
			return err
		}
		feed.Run, feed.mail = run.ID, run.MailBefore
	} else if request.Since.IsZero() {
		if err := c.withBus(ctx, func(bus *messaging.Bus) error { return feed.skipToEnd(ctx, bus) }); err != nil {
			return err
		}
	}
	for {
		if err := c.withBus(ctx, func(bus *messaging.Bus) error { return feed.read(ctx, bus) }); err != nil {
			return err
		}
		feed.flush(show)
		if !request.Follow || feed.runEnded {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followPause):
		}
	}
}

// eventFeed reads on in the journals of runs and of mail.
type eventFeed struct {
	EventsRequest
	runs, mail messaging.Position
	unshown    []Event
	runEnded   bool
}

func (f *eventFeed) skipToEnd(ctx context.Context, bus *messaging.Bus) (err error) {
	if f.runs, err = record.Runs.End(ctx, bus, record.EveryKey); err == nil {
		f.mail, err = record.Mail.End(ctx, bus, record.EveryKey)
	}
	return err
}

func (f *eventFeed) read(ctx context.Context, bus *messaging.Bus) error {
	key := record.EveryKey
	if f.Run != "" {
		key = f.Run
	}
	updates, err := readOn(ctx, bus, record.Runs, key, &f.runs)
	if err != nil {
		return err
	}
	for _, update := range updates {
		f.runEnded = f.Run != "" && update.Run.Status.Final()
		for _, e := range update.Events {
			f.unshown = append(f.unshown, Event{
				Time: e.Time, Kind: e.Kind, Run: update.Run.ID, ID: e.ID, Status: Status(e.Status), Tasks: e.Tasks,
				Reason: string(e.Reason), Text: e.Text, Commit: e.Commit, Branch: e.Branch, Log: e.Log, CostUSD: e.CostUSD,
			})
		}
	}
	messages, err := readOn(ctx, bus, record.Mail, record.EveryKey, &f.mail)
	for _, m := range messages {
		event := Event{Time: m.Time, Kind: "mail", Run: m.To.Run, ID: m.ID, Text: m.Text, From: m.From.FullName(), To: m.To.FullName()}
		if event.Run == "" || f.Run != "" && f.Run == m.From.Run {
			event.Run = m.From.Run
		}
		if event.Text == "" {
			event.Text = m.Note
		}
		if f.Run == "" || f.Run == event.Run {
			f.unshown = append(f.unshown, event)
		}
	}
	return err
}

// readOn returns the records after a position, and moves that. Asking for the end costs less than an empty read.
func readOn[Record any](ctx context.Context, bus *messaging.Bus, j messaging.Journal[Record], key string, at *messaging.Position) ([]Record, error) {
	if end, err := j.End(ctx, bus, key); err != nil || end <= *at {
		return nil, err
	}
	records, last, err := j.Read(ctx, bus, key, *at)
	if err != nil {
		return nil, err
	}
	*at = last
	return records, nil
}

func (f *eventFeed) flush(show func(Event)) {
	slices.SortStableFunc(f.unshown, func(a, b Event) int { return a.Time.Compare(b.Time) })
	for _, event := range f.unshown {
		if !event.Time.Before(f.Since) {
			show(event)
		}
	}
	f.unshown = nil
}
