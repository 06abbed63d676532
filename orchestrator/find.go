package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/internal/suggest"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// found is a run, or one task in it.
type found struct {
	*mirror
	task *protocol.TaskView // nil for the whole run
}

func (f found) ref() record.AttemptRef {
	return record.AttemptRef{TaskRef: record.TaskRef{Run: f.run.ID, Task: f.task.Task}, Attempt: f.task.State.Attempt}
}

// findRunOrTask resolves "" (the latest run), a run's id, or a task's name.
func (c *Client) findRunOrTask(ctx context.Context, name string) (found, error) {
	runs, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{})
	if err != nil {
		return found{}, err
	}
	if name == "" || slices.ContainsFunc(runs, func(r record.Run) bool { return r.ID == name }) {
		m, err := c.mirrorOf(ctx, name)
		return found{mirror: m}, err
	}
	return c.findTaskIn(ctx, runs, name, "run or task")
}

// findTask resolves RUN/TASK, or a task's id in the latest run that has it.
func (c *Client) findTask(ctx context.Context, name string) (found, error) {
	runs, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{})
	if err != nil {
		return found{}, err
	}
	return c.findTaskIn(ctx, runs, name, "task or agent")
}

func (c *Client) findTaskIn(ctx context.Context, runs []record.Run, name, wanted string) (found, error) {
	id := name
	if run, rest, ok := strings.Cut(name, "/"); ok {
		if i := slices.IndexFunc(runs, func(r record.Run) bool { return r.ID == run }); i >= 0 {
			runs, id = runs[i:i+1], rest
		}
	}
	var latestIDs []string
	for i, run := range runs {
		m, err := c.mirrorOf(ctx, run.ID)
		if err != nil {
			return found{}, err
		}
		for _, task := range m.tasks {
			if task.ID == id {
				return found{m, &task}, nil
			}
			if i == 0 {
				latestIDs = append(latestIDs, task.ID)
			}
		}
	}
	return found{}, badInput(fmt.Errorf("there is no %s %q; %s", wanted, name, didYouMean(id, latestIDs, "`coppice status` lists the latest run's")))
}

func didYouMean(word string, known []string, otherwise string) string {
	if near := suggest.Nearest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return otherwise
}

// findRun returns a run without its tasks, or the latest for "".
func (c *Client) findRun(ctx context.Context, id string) (record.Run, error) {
	runs, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{ID: id, Limit: 1})
	if err != nil {
		return record.Run{}, err
	} else if len(runs) == 0 {
		return record.Run{}, badInput(errors.New("this repository has had no run yet; start one with `coppice run`"))
	}
	return runs[0], nil
}

// findHistory is findRun with all that the run has stored.
func (c *Client) findHistory(ctx context.Context, id string) (record.History, error) {
	run, err := c.findRun(ctx, id)
	if err != nil {
		return record.History{}, err
	}
	return c.history(ctx, run.ID)
}

// orLatest asks the daemon only for "".
func (c *Client) orLatest(ctx context.Context, id string) (string, error) {
	if id != "" {
		return id, nil
	}
	latest, err := c.findRun(ctx, "")
	return latest.ID, err
}
