package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
)

const (
	defaultOutputWait = 30 * time.Second
	maxOutputWait     = 10 * time.Minute
)

var (
	outputSpec = tool.Spec{
		Name: "TaskOutput", Concurrent: true, Rejoin: true,
		Description: "Shows the output of a background command or monitor, or the report of a background agent or handed-over task. " +
			"It can wait for the end. You are told of each ending anyway, so do not poll with it.",
	}
	stopSpec = tool.Spec{
		Name: "TaskStop", Rejoin: true,
		Description: "Stops a background command or monitor, or an agent or task that you started, with all that it started in turn.",
	}
)

type outputInput struct {
	TaskID  string `json:"task_id" jsonschema:"The id that you were given when you started it"`
	Block   *bool  `json:"block,omitempty" jsonschema:"Wait for it to end; true by default"`
	Timeout *int64 `json:"timeout,omitempty" jsonschema:"How long to wait, in milliseconds; 30000 by default and 600000 at most"`
}

func (in outputInput) wait() time.Duration {
	switch {
	case in.Block != nil && !*in.Block:
		return 0
	case in.Timeout == nil:
		return defaultOutputWait
	}
	return bounded(*in.Timeout, 0, maxOutputWait)
}

type stopInput struct {
	TaskID  string `json:"task_id,omitempty" jsonschema:"The id that you were given when you started it"`
	ShellID string `json:"shell_id,omitempty" jsonschema:"An older name for task_id"`
}

// Tools returns TaskOutput and TaskStop. They pass an id that is no command's to their namesakes among others.
func (b *Background) Tools(others tool.Set) tool.Set {
	return tool.Set{
		tool.New(outputSpec, permission.Harmless, func(ctx context.Context, call tool.Call, in outputInput) (tool.Output, error) {
			if j := b.find(in.TaskID); j != nil {
				return b.await(ctx, j, in.wait())
			}
			input, _ := json.Marshal(in) // it was decoded from JSON
			return b.pass(ctx, others, outputSpec.Name, call, in.TaskID, input)
		}),
		tool.New(stopSpec, permission.Harmless, func(ctx context.Context, call tool.Call, in stopInput) (tool.Output, error) {
			id := cmp.Or(in.TaskID, in.ShellID)
			if j := b.find(id); j != nil {
				j.stop(errStopped)
				return b.await(ctx, j, maxOutputWait)
			}
			input, _ := json.Marshal(stopInput{TaskID: id}) // text always has an encoding
			return b.pass(ctx, others, stopSpec.Name, call, id, input)
		}),
	}
}

// find returns a job, or nil. The caller must await it.
func (b *Background) find(id string) *job {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, j := range b.jobs {
		if j.id == id {
			j.readers++
			return j
		}
	}
	return nil
}

func (b *Background) await(ctx context.Context, j *job, wait time.Duration) (tool.Output, error) {
	select {
	case <-j.done:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if j.readers--; j.ending != "" {
		return tool.Output{Text: strings.TrimSpace(fmt.Sprintf("%s has ended: %s.\n%s", j.id, j.ending, j.text))}, nil
	}
	if !j.watched && wait > 0 { // the model does want its result
		j.release()
		j.lingered = false
	}
	return tool.Output{Text: strings.TrimSpace(j.id + " still runs.\n" + j.output.show())}, context.Cause(ctx)
}

func (b *Background) pass(ctx context.Context, others tool.Set, name string, call tool.Call, id string, input json.RawMessage) (tool.Output, error) {
	if slices.Contains(b.earlier, id) {
		return tool.Output{}, fmt.Errorf("%s is from before your work was last interrupted or ended; it no longer runs, and its output is gone", id)
	}
	out, known, err := others.Forward(ctx, name, call, input)
	if !known {
		err = fmt.Errorf("you have started nothing called %.80q", id)
	}
	if err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		err = fmt.Errorf("%w%s", err, b.listRunning())
	}
	return out, err
}
