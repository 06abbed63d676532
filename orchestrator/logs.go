package orchestrator

import (
	"context"
	"slices"
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

const followPause = 200 * time.Millisecond

// LogEntry is one step of a transcript.
type LogEntry struct {
	Time time.Time `json:"time"`
	Kind string    `json:"kind"`
	Text string    `json:"text"`
}

// Logs passes an agent's transcript to show. With follow it goes on until the
// task has ended. An agent is named by its task's id, or by RUN/ID.
func (c *Client) Logs(ctx context.Context, agent string, follow bool, show func(LogEntry)) error {
	f, err := c.findTask(ctx, agent)
	if err != nil {
		return err
	}
	var position messaging.Position
	for {
		ended := f.tasks[f.task.Task].State.Status.Final()
		if position, err = c.readLogs(ctx, f.ref().TaskRef, position, show); err != nil || ended || !follow {
			return err
		}
		time.Sleep(followPause)
		if err := c.refresh(ctx, f.mirror, false); err != nil {
			return err
		}
	}
}

func (c *Client) readLogs(ctx context.Context, ref record.TaskRef, after messaging.Position, show func(LogEntry)) (last messaging.Position, err error) {
	var batches [][]agents.Entry
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		batches, last, err = record.Transcripts.Read(ctx, bus, ref.Key(), after)
		return err
	})
	for _, entry := range slices.Concat(batches...) {
		if text := entry.Text(); text != "" {
			show(LogEntry{Time: entry.Time, Kind: string(entry.Kind), Text: text})
		}
	}
	return last, err
}
