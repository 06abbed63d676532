package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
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
		// A command's output does not change the run, so do not wait long for that to.
		briefly, cancel := context.WithTimeout(ctx, 5*followPause)
		err = c.refresh(briefly, f.mirror)
		cancel()
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		time.Sleep(followPause)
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

// Diff writes a task's change as a patch: what landed, what was kept, or what
// its worktree holds at this moment.
func (c *Client) Diff(ctx context.Context, task string, w io.Writer) error {
	f, err := c.findTask(ctx, task)
	if err != nil {
		return err
	}
	state := f.task.State
	change := state.Work
	switch {
	case state.Commit != "":
		change = worktree.Change{Commit: state.Commit, Base: state.Commit + "^"}
	case f.task.Dir != "":
		change, err = call(ctx, c, protocol.Peek, f.ref())
		if _, gone := errors.AsType[*InputError](err); gone { // it has just let go of its worktree
			time.Sleep(followPause)
			return c.Diff(ctx, f.run.ID+"/"+f.task.ID, w)
		}
	}
	if err != nil || change.IsZero() {
		return err
	}
	return c.writePatch(ctx, change, w)
}

// Path returns the worktree of an agent that is at work. Of an overlay without root, it is a copy.
func (c *Client) Path(ctx context.Context, agent string) (string, error) {
	f, err := c.findTask(ctx, agent)
	if err != nil {
		return "", err
	}
	if f.task.Dir != "" && f.task.State.Worker != "" {
		return "", fmt.Errorf("%s works in %s on the worker %s; `coppice diff` shows its work here", agent, f.task.Dir, f.task.State.Worker)
	}
	if f.task.Dir != "" {
		return f.task.Dir, c.reveal(ctx, f)
	}
	where := ""
	if state := f.task.State; state.Branch != "" {
		where = "; its work is on the branch " + state.Branch
	} else if state.Commit != "" {
		where = "; its work is commit " + state.Commit
	}
	return "", fmt.Errorf("%s is %s, and has a worktree only while it works%s", agent, f.task.State.Status, where)
}

// Type is an agent definition.
type Type struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tools       []string `json:"tools"`
	Source      string   `json:"source"`
	// Model is "" when it is inherited.
	Model string `json:"model,omitempty"`
}

// Types lists the types that agents can have.
func (c *Client) Types() ([]Type, error) {
	s, err := c.loadKit()
	if err != nil {
		return nil, err
	}
	var types []Type
	for _, t := range s.kit.Types() {
		types = append(types, Type{Name: t.Name, Description: t.Description, Tools: append([]string{}, t.Tools...), Source: t.Source, Model: t.Model})
	}
	return types, nil
}
