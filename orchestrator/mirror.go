package orchestrator

import (
	"context"
	"slices"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// mirror is a client's copy of a run.
type mirror struct {
	cursor  protocol.Cursor
	run     record.Run
	gate    string
	tasks   []protocol.TaskView
	notices []string
	inbox   []protocol.InboxEntry
}

func (c *Client) mirrorOf(ctx context.Context, run string) (*mirror, error) {
	run, err := c.orLatest(ctx, run)
	if err != nil {
		return nil, err
	}
	m := &mirror{run: record.Run{ID: run}}
	return m, c.refresh(ctx, m, false)
}

// refresh brings the mirror up to date. With wait, it first waits until the run differs from it or has ended.
func (c *Client) refresh(ctx context.Context, m *mirror, wait bool) error {
	progress, err := call(ctx, c, protocol.Watch, protocol.WatchRequest{Run: m.run.ID, Cursor: m.cursor, AtOnce: !wait})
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
