package orchestrator

import (
	"context"
	"errors"
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// watchPause lets changes gather, so that a busy run is not slowed by its watchers.
const watchPause = 40 * time.Millisecond

// mirror is a client's copy of a run.
type mirror struct {
	cursor  protocol.Cursor
	run     record.Run
	gate    string
	tasks   []protocol.TaskView
	notices []string
	inbox   []protocol.InboxEntry
}

// refresh waits until the run differs from the mirror, or has ended.
func (c *Client) refresh(ctx context.Context, m *mirror) error {
	progress, err := call(ctx, c, protocol.Watch, protocol.WatchRequest{Run: m.run.ID, Cursor: m.cursor})
	if err != nil {
		return err
	}
	m.cursor, m.run, m.gate, m.inbox = progress.Cursor, progress.Run, progress.Gate, progress.Inbox
	m.tasks = append(m.tasks, make([]protocol.TaskView, m.run.Tasks-len(m.tasks))...)
	for _, task := range progress.Tasks {
		m.tasks[task.Task] = task
	}
	for _, notice := range progress.Notices {
		m.notices = append(m.notices, notice.Text)
	}
	return nil
}

func (m *mirror) view() Run {
	run := Run{Summary: summarize(m.run), Gate: m.gate, Tasks: make([]Task, 0, len(m.tasks)), Notices: m.notices, Inbox: inboxOf(m.inbox)}
	for _, task := range m.tasks {
		if !task.State.Dropped {
			run.Tasks, run.Denied = append(run.Tasks, taskOf(task)), append(run.Denied, task.State.Denied...)
		}
	}
	slices.Sort(run.Denied)
	run.Denied = slices.Compact(run.Denied)
	if m.run.Kind == record.FromGoal {
		run.Result = m.tasks[0].State.Result
	}
	return run
}

func (c *Client) mirrorOf(ctx context.Context, run string) (*mirror, error) {
	run, err := c.orLatest(ctx, run)
	if err != nil {
		return nil, err
	}
	m := &mirror{run: record.Run{ID: run}}
	return m, c.refresh(ctx, m)
}

func (c *Client) orLatest(ctx context.Context, run string) (string, error) {
	if run != "" {
		return run, nil
	}
	latest, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{Limit: 1})
	if err != nil {
		return "", err
	}
	if len(latest) == 0 {
		return "", badInput(errors.New("this repository has had no run yet; start one with `coppice run`"))
	}
	return latest[0].ID, nil
}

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
		if err := c.refresh(ctx, m); err != nil {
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

// QueuedChange is a change in the merge queue.
type QueuedChange struct {
	Run    string `json:"run"`
	Task   string `json:"task"`
	Target string `json:"target"`
	Commit string `json:"commit"`
	// Activity says whether it is in the gate, or what it waits for.
	Activity string `json:"activity"`
}

// Queue lists the changes that wait to land, the oldest run's first.
func (c *Client) Queue(ctx context.Context) ([]QueuedChange, error) {
	active, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{Active: true})
	if err != nil {
		return nil, err
	}
	changes := []QueuedChange{}
	for i := range active {
		m, err := c.mirrorOf(ctx, active[len(active)-1-i].ID)
		if err != nil {
			return nil, err
		}
		for _, task := range m.tasks {
			if task.State.Status == record.Queued {
				changes = append(changes, QueuedChange{
					Run: m.run.ID, Task: task.ID, Target: m.run.Landing.Branch, Commit: task.State.Work.Commit, Activity: task.Activity,
				})
			}
		}
	}
	return changes, nil
}
