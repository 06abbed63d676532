package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

type taskRunInput struct {
	TaskIDs []taskID `json:"taskIds" jsonschema:"The tasks to run, with any unfinished ones that block them."`
}

func (c Caller) taskRunTool() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "TaskRun", Rejoin: true, Changes: true,
		Description: "Hands tasks from the list to Coppice, which runs each in a worktree of its own, by an agent or as its command, and lands it through the gate. " +
			"They run side by side; one that is blocked starts when its blockers have landed, and is given their results. " +
			"It returns at once, and each ending comes as mail.",
	}, c.runTasks)
}

func (c Caller) runTasks(ctx context.Context, call agents.Call, in taskRunInput) (string, error) {
	request := protocol.HandoverRequest{From: c.Address, Call: call.ID, IDs: taskNames(in.TaskIDs)}
	specs, err := ask(ctx, c, protocol.BeginHandover, request)
	if err != nil {
		return "", err
	}
	request.Run, err = c.startTasks(ctx, call, specs)
	tasks, endErr := ask(context.WithoutCancel(ctx), c, protocol.EndHandover, request)
	if err := cmp.Or(err, endErr); err != nil {
		return "", err
	}
	next := "With nothing else to do, reply without a tool call: you sleep until then."
	if c.Attempt == nil {
		next = fmt.Sprintf("They are the run %s, which TaskOutput waits for and TaskStop stops.", request.Run)
	}
	return taskLines(tasks) + "\nEach ending will come as mail, so do not poll. " + next, nil
}

// startTasks adds children to an agent's run, or starts a run for a session and returns its id.
func (c Caller) startTasks(ctx context.Context, call agents.Call, specs []record.Spec) (run string, err error) {
	author := record.Author{Name: c.Name, Address: c.Address, Authority: call.Authority}
	for i, spec := range specs {
		if specs[i].Author = &author; spec.Prompt != "" {
			if specs[i].Type, err = agents.Delegate(call, spec.Type); err != nil {
				return "", fmt.Errorf("%s: %w", spec.ID, err)
			}
			if c.RunnerFor != nil {
				specs[i].Runner = c.RunnerFor(specs[i].Type)
			}
		}
	}
	switch {
	case c.Attempt != nil:
		_, err = ask(ctx, c, protocol.AddChildren, protocol.ChildrenRequest{Parent: *c.Attempt, Call: call.ID, Authority: call.Authority, Specs: specs})
		return "", err
	case c.Launch == nil:
		return "", errors.New("you cannot start a run from here")
	}
	title := specs[0].Subject
	if len(specs) > 1 {
		title += fmt.Sprintf(", and %d more", len(specs)-1)
	}
	// Were it cut off, the run might start after the entries had been given back.
	return c.Launch(context.WithoutCancel(ctx), Launch{ID: call.ID, Title: title, Specs: specs, Author: author})
}
