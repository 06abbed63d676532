package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	defaultOutputWait = 30 * time.Second
	maxOutputWait     = 10 * time.Minute
	// ownRunsSearched bounds the search for a bare name. RUN/ID reaches any run.
	ownRunsSearched = 20
)

type taskOutputInput struct {
	TaskID  taskID `json:"task_id" jsonschema:"The id that you were given when you started it."`
	Block   *bool  `json:"block,omitempty" jsonschema:"Wait for it to end. Default: true."`
	Timeout *int64 `json:"timeout,omitempty" jsonschema:"How long to wait, in milliseconds. Default: 30000."`
}

type taskStopInput struct {
	TaskID taskID `json:"task_id" jsonschema:"The id that you were given when you started it."`
}

func (c Caller) taskOutputTool() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "TaskOutput", Concurrent: true, Rejoin: true,
		Description: "Shows how a run, agent or task that you started stands, with its result once it has ended. It can wait for that, for under a minute.",
	}, c.taskOutput)
}

func (c Caller) taskStopTool() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "TaskStop", Rejoin: true, Description: "Stops a run, agent or task that you started, and its children. Work that has not landed is kept on a branch.",
	}, c.taskStop)
}

func (c Caller) taskOutput(ctx context.Context, _ agents.Call, in taskOutputInput) (string, error) {
	wait := defaultOutputWait
	if in.Block != nil && !*in.Block {
		wait = 0
	} else if in.Timeout != nil {
		wait = time.Duration(min(*in.Timeout, maxOutputWait.Milliseconds())) * time.Millisecond
	}
	name := c.taskOfEntry(ctx, in.TaskID)
	if c.Attempt != nil {
		child, err := ask(ctx, c, protocol.AwaitChild, protocol.ChildRequest{Parent: *c.Attempt, ID: name, Wait: wait})
		return taskReport(child), err
	}
	own, err := c.findOwn(ctx, name)
	if err != nil {
		return "", err
	}
	patience, cancel := context.WithTimeout(ctx, min(wait, maxReadWait))
	defer cancel()
	for !own.ended() && err == nil {
		err = own.refresh(patience, c)
	}
	if patience.Err() != nil {
		err = ctx.Err()
	}
	return own.report(), err
}

func (c Caller) taskStop(ctx context.Context, _ agents.Call, in taskStopInput) (string, error) {
	name := c.taskOfEntry(ctx, in.TaskID)
	if c.Attempt != nil {
		child, err := ask(ctx, c, protocol.StopChild, protocol.ChildRequest{Parent: *c.Attempt, ID: name})
		return taskReport(child), err
	}
	own, err := c.findOwn(ctx, name)
	if err != nil {
		return "", err
	}
	why := "stopped by " + record.SessionPrefix + c.Name
	if _, err := ask(ctx, c, protocol.Stop, protocol.StopRequest{Run: own.run.ID, Task: own.task, Why: why, Env: c.Env}); err != nil {
		return "", err
	}
	own.cursor = protocol.Cursor{}
	err = own.refresh(ctx, c)
	return own.report(), err
}

// taskOfEntry returns RUN/ID for the number of an entry that was handed over, and any other id as it is.
func (c Caller) taskOfEntry(ctx context.Context, id taskID) string {
	if _, err := strconv.Atoi(strings.TrimPrefix(string(id), "#")); err != nil {
		return string(id)
	}
	entry, _ := ask(ctx, c, protocol.GetTask, string(id)) // the number may be an agent's name
	return cmp.Or(entry.Task, string(id))
}

func taskReport(task protocol.TaskView) string {
	if state := task.State; !state.Status.Final() {
		return strings.TrimSuffix(fmt.Sprintf("%q is still %s: %.200q", task.ID, state.Status, task.Activity), `: ""`)
	}
	report := fmt.Sprintf("%q has ended: %s", task.ID, task.State.Fate())
	if said := strings.TrimSpace(task.State.Result + "\n\n" + task.State.Detail); said != "" {
		report += "\n" + agents.Quote(said)
	}
	return report
}

// ownRun is a run that the session started, or one task in it.
type ownRun struct {
	run    record.Run
	task   *int
	tasks  map[int]protocol.TaskView
	cursor protocol.Cursor
}

// findOwn takes RUN, RUN/ID, or an id in the latest of the session's runs that has it.
func (c Caller) findOwn(ctx context.Context, name string) (*ownRun, error) {
	runs, err := ask(ctx, c, protocol.Runs, protocol.RunsRequest{})
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(r record.Run) bool { return r.Author == nil || r.Author.Address != c.Address })
	runID, id, _ := strings.Cut(name, "/")
	if i := slices.IndexFunc(runs, func(r record.Run) bool { return r.ID == runID }); i >= 0 {
		runs = runs[i : i+1]
	} else if id = name; id == "" {
		return nil, errors.New("task_id is empty")
	}
	var started []string
	for _, run := range runs[:min(ownRunsSearched, len(runs))] {
		own := &ownRun{run: run, tasks: map[int]protocol.TaskView{}}
		if err := own.refresh(ctx, c); err != nil || id == "" {
			return own, err
		}
		for index, task := range own.tasks {
			if task.ID == id {
				own.task = &index
				return own, nil
			}
		}
		started = append(started, run.ID)
	}
	return nil, fmt.Errorf("you have started no run or task called %.80q; your runs are %q", name, started)
}

// refresh returns when the run differs from what it last saw.
func (o *ownRun) refresh(ctx context.Context, c Caller) error {
	progress, err := ask(ctx, c, protocol.Watch, protocol.WatchRequest{Run: o.run.ID, Cursor: o.cursor})
	if err != nil {
		return err
	}
	o.run, o.cursor = progress.Run, progress.Cursor
	for _, task := range progress.Tasks {
		o.tasks[task.Task] = task
	}
	return nil
}

func (o *ownRun) ended() bool {
	return o.run.Status.Final() || o.task != nil && o.tasks[*o.task].State.Status.Final()
}

func (o *ownRun) report() string {
	if o.task != nil {
		return taskReport(o.tasks[*o.task])
	}
	lines := []string{fmt.Sprintf("Run %s: %s.", o.run.ID, o.run.Status)}
	for _, index := range slices.Sorted(maps.Keys(o.tasks)) {
		lines = append(lines, taskReport(o.tasks[index]))
	}
	return strings.Join(lines, "\n")
}
