package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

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

// reveal makes sure that other programs find the files of an attempt in its folder.
func (c *Client) reveal(ctx context.Context, f found) error {
	return c.repo.Reveal(ctx, f.task.Dir, func() (worktree.Change, error) {
		c.options.Warn("this is a copy, as of now and without ignored files, of an overlay that only the daemon sees; edits to it reach nobody")
		return call(ctx, c, protocol.Peek, f.ref())
	})
}
