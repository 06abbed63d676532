package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// DefaultType serves a prompt that names no type.
const DefaultType = "general-purpose"

// FindType returns a type that agents can have, or one of extra, by name.
func FindType(name string, extra ...agents.Type) (agents.Type, error) {
	var names []string
	for _, kind := range agents.BuiltinTypes() {
		names = append(names, kind.Name)
	}
	for _, kind := range slices.Concat(agents.BuiltinTypes(), extra) {
		if strings.EqualFold(kind.Name, name) {
			return kind, nil
		}
	}
	return agents.Type{}, fmt.Errorf("unknown agent type %q; the types are %s", name, strings.Join(names, ", "))
}

// runModel lets the task's agent work until it has finished.
func (a *attempt) runModel(ctx context.Context) error {
	inputs, err := a.restore(ctx)
	if err != nil {
		return err
	}
	agent := agents.Agent{
		Type: a.kind, Model: a.model(), PermissionMode: a.Config.PermissionMode, MaxTurns: a.Config.MaxTurns,
		Env: a.env, Workspace: a.slot, Transcript: a.transcript, Inputs: inputs,
		Observe: func(event agents.Event) { a.tell(event.Activity) },
	}
	if a.depth() < maxDepth {
		agent.Tools = append(agent.Tools, a.agentTool())
	}
	run := func() (err error) {
		a.result.LastWords, err = a.runtime.Run(ctx, agent)
		return err
	}
	if a.kind.ReadOnly && a.keepsWork() {
		err = a.slot.Scratch(ctx, run) // the command's work lands, the reader's does not
	} else {
		err = run()
	}
	if errors.Is(err, agents.ErrTurnLimit) {
		return &setback{protocol.Failed, record.ReasonTurns, fmt.Sprintf("it used all of its %d turns; `coppice resume` gives it as many again", a.Config.MaxTurns)}
	}
	if refusal, ok := errors.AsType[*agents.ModelError](err); ok {
		return &setback{protocol.Failed, record.ReasonModel, refusal.Error()}
	}
	return err
}

func (a *attempt) model() string { return cmp.Or(a.Spec.Model, a.kind.Model, a.Config.Model) }

// restore gives a resumed agent its files back, and returns all it is to be told.
func (a *attempt) restore(ctx context.Context) ([]agents.Input, error) {
	inputs := []agents.Input{a.brief()}
	if a.State.Feedback.Text != "" && a.resumes() {
		inputs = append(inputs, a.State.Feedback)
	}
	if a.kind.ReadOnly {
		return inputs, nil
	}
	if a.resumes() && !a.State.Work.IsZero() {
		conflicts, err := a.slot.Apply(ctx, a.State.Work)
		if err != nil {
			return nil, err
		}
		if len(conflicts) > 0 {
			inputs = append(inputs, agents.Input{
				ID:   fmt.Sprintf("conflicts-%d", a.ref.Attempt),
				Text: "Your work was merged onto the latest tip. These files hold conflicts for you to resolve:\n" + strings.Join(conflicts, "\n"),
			})
		}
	}
	_, err := protocol.Underway.Call(context.WithoutCancel(ctx), a.Bus, a.ref)
	return inputs, err
}

// brief has an id that follows its text, so that a corrected prompt reaches a resumed agent.
func (a *attempt) brief() agents.Input {
	text := a.Spec.Prompt
	if a.Spec.Command != "" {
		text += "\n\nThis command has already been run in your worktree, and what it changed is part of your work:\n\n" + a.Spec.Command
	}
	if a.Spec.Check != "" {
		text += "\n\nWhen you finish, this check must pass in your worktree:\n\n" + a.Spec.Check
	}
	if a.Config.Gate != "" && !a.kind.ReadOnly {
		text += "\n\nChanges land only if this gate passes:\n\n" + a.Config.Gate
	}
	return agents.Input{ID: "brief-" + shortHash(text), Text: text}
}
