package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
	"coppice/orchestrator/internal/worker"
)

// agentTools needs the server's life, since a call that has run out of patience has still to ask for the report.
func (s *Session) agentTools(life context.Context, kit *agents.Kit) []agents.Tool {
	description := "Starts one of Coppice's agents in a worktree of its own, at the target's tip, so it does not see your edits. " +
		"What it changes lands through the merge queue. Returns its last message and how its change fared; " +
		"if that takes long, returns its id, and the rest comes as mail. Calls run side by side.\n\nTypes:\n"
	spec := agents.ToolSpec{Name: "Agent", Description: description + kit.DescribeTypes(), Argument: "subagent_type", Concurrent: true}
	return []agents.Tool{agents.NewTool(spec, func(ctx context.Context, call agents.Call, in worker.SpawnInput) (string, error) {
		return s.startAgent(ctx, life, call, in)
	})}
}

func (s *Session) startAgent(ctx, life context.Context, call agents.Call, in worker.SpawnInput) (string, error) {
	patient, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	setting, err := s.client.load(s.client.options.Flags)
	if err != nil {
		return "", err
	}
	kind, err := setting.findType(cmp.Or(in.SubagentType, worker.DefaultType))
	if err != nil {
		return "", err
	}
	spec, err := in.Spec(kind)
	if err != nil {
		return "", err
	}
	background := in.Background || kind.Background
	run, err := s.client.launch(ctx, s.runOf(call, spec, background))
	if err != nil {
		return "", err
	}
	name := run + "/" + spec.ID
	if background {
		return fmt.Sprintf("Agent %s works in the background. Its report will come as mail.", name), nil
	}
	task, err := s.await(patient, life, run)
	if err != nil {
		return "", err
	}
	if !task.State.Status.Final() {
		return fmt.Sprintf("Agent %s is still at work (%s). Its report will come as mail; TaskOutput with that id waits for it.", name, activityOf(task)), nil
	}
	return fmt.Sprintf("%s\n\n[Agent %s: %s]", agents.Quote(cmp.Or(task.State.Result, "(It left no message.)")), name, fateOf(task.State)), nil
}

// runOf makes a run of one task. If mailed, the engine reports its end.
func (s *Session) runOf(call agents.Call, spec record.Spec, mailed bool) toolbox.Launch {
	author := record.Author{Name: s.joined.Name, Address: s.joined.Address, Authority: call.Authority, Waits: !mailed}
	return toolbox.Launch{ID: call.ID, Title: spec.Subject, Specs: []record.Spec{spec}, Author: author}
}

// await returns a run's first task when the run has ended, or as it stands when ctx
// does. In that case the session is mailed the ending.
func (s *Session) await(ctx, life context.Context, run string) (protocol.TaskView, error) {
	_, err := s.client.Wait(ctx, run, nil)
	gaveUp := err != nil && ctx.Err() != nil
	if err != nil && !gaveUp {
		return protocol.TaskView{}, fmt.Errorf("run %s goes on, but cannot be followed: %w", run, err)
	}
	m, err := s.client.mirrorOf(life, run)
	if err != nil {
		return protocol.TaskView{}, err
	}
	if gaveUp && (!m.tasks[0].State.Status.Final() || !errors.Is(ctx.Err(), context.DeadlineExceeded)) {
		_, err = call(life, s.client, protocol.ReportRun, protocol.ReportRequest{Address: s.joined.Address, Run: run})
	}
	return m.tasks[0], err
}

func activityOf(task protocol.TaskView) string {
	return record.Subject(cmp.Or(task.Activity, string(task.State.Status)))
}

func fateOf(state record.State) string {
	if state.Status.Good() || strings.TrimSpace(state.Detail) == "" {
		return state.Fate()
	}
	return state.Fate() + "\n" + agents.Quote(state.Detail)
}
