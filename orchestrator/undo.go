package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// Undo starts a run that reverts, through the merge queue, what a run or one
// task landed. A task is named by its id, or by RUN/ID.
func (c *Client) Undo(ctx context.Context, runOrTask string, timeout time.Duration) (run string, err error) {
	f, err := c.findRunOrTask(ctx, runOrTask)
	if err != nil {
		return "", err
	}
	landed, err := f.landed()
	if err != nil {
		return "", badInput(err)
	}
	history, err := c.history(ctx, f.run.ID)
	if err != nil {
		return "", err
	}
	// The gate that let the work in is the one to let it out.
	d := &draft{Client: c, run: record.Run{ID: newRunID(), Kind: record.FromUndo, Started: time.Now(), Deadline: deadlineAfter(timeout)}}
	if err := cmp.Or(d.reconfigure(history.Settings), d.keepTarget(history.Run)); err != nil {
		return "", err
	}
	d.run.Title, d.run.Target = record.Subject("Undo "+cmp.Or(runOrTask, f.run.ID)), f.run.Target
	d.subject = d.run.ID
	if err := errors.Join(d.findOrigin(ctx), d.chooseLanding(ctx)); err != nil {
		return "", err
	}
	for _, task := range landed {
		change, subject, err := c.repo.Revert(ctx, task.State.Commit)
		if errors.Is(err, worktree.ErrNotFound) {
			err = fmt.Errorf("this clone lacks %.10s; pull it first, or undo in the clone where it landed", task.State.Commit)
		}
		if err != nil {
			return "", badInput(fmt.Errorf("revert %s: %w", task.ID, err))
		}
		d.specs = append(d.specs, record.Spec{
			ID: "undo/" + task.ID, Given: &record.Given{Change: change},
			Message: fmt.Sprintf("Revert \"%s\"\n\nThis reverts commit %s.", subject, task.State.Commit),
		})
	}
	return d.start(ctx)
}

// landed returns the tasks that are on the target, the last to land first.
func (f found) landed() ([]protocol.TaskView, error) {
	tasks, what := slices.Clone(f.tasks), "run "+f.run.ID
	if f.task != nil {
		tasks, what = []protocol.TaskView{*f.task}, f.task.ID
	} else if f.run.Status == record.Running {
		return nil, fmt.Errorf("%s is still going; stop it first with `coppice stop %s`", what, f.run.ID)
	}
	for _, task := range tasks {
		for _, earlier := range task.State.Earlier { // from before mail resumed its agent
			if !f.run.HasOwnBranch() {
				task.ID, task.State = fmt.Sprintf("%s@%.7s", f.tasks[task.Task].ID, earlier.Commit), record.State{Status: record.Landed, Commit: earlier.Commit, Order: earlier.Order}
				tasks = append(tasks, task)
			}
		}
	}
	tasks = slices.DeleteFunc(tasks, func(t protocol.TaskView) bool { return t.State.Status != record.Landed })
	if len(tasks) == 0 {
		return nil, fmt.Errorf("nothing of %s landed on %s, so there is nothing to undo", what, f.run.Target)
	}
	slices.SortFunc(tasks, func(a, b protocol.TaskView) int { return b.State.Order - a.State.Order })
	return tasks, nil
}
