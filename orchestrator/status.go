package orchestrator

import (
	"context"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// watchPause lets changes gather, so that a busy run is not slowed by its watchers.
const watchPause = 40 * time.Millisecond

// Status returns a run as it stands.
func (c *Client) Status(ctx context.Context, run string) (Run, error) {
	m, err := c.mirrorOf(ctx, run)
	if err != nil {
		return Run{}, err
	}
	return m.view(), nil
}

// Wait returns a run when it has ended. Meanwhile it calls observe, if set, with
// the run as it changes. Ending ctx ends the wait, not the run.
func (c *Client) Wait(ctx context.Context, run string, observe func(Run)) (Run, error) {
	run, err := c.orLatest(ctx, run)
	if err != nil {
		return Run{}, err
	}
	ctx = withRecovery(ctx, recovery{run: run})
	for m := (&mirror{run: record.Run{ID: run}}); ; time.Sleep(watchPause + time.Duration(len(m.tasks))*20*time.Microsecond) {
		if err := c.refresh(ctx, m, true); err != nil {
			return Run{}, err
		}
		view := m.view()
		if observe != nil {
			observe(view)
		}
		if view.Status.Final() {
			return view, nil
		}
	}
}

// Runs lists the runs, the last started or resumed first. A limit of zero lists all.
func (c *Client) Runs(ctx context.Context, limit int) ([]Summary, error) {
	runs, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{Limit: limit})
	summaries := make([]Summary, len(runs))
	for i, run := range runs {
		summaries[i] = summarize(run)
	}
	return summaries, err
}
