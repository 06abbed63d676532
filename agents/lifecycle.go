package agents

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"coppice/agents/internal/history"
	"coppice/agents/internal/hook"
)

// greet runs the hooks of an agent's start. It returns the inputs, with what the hooks and the type add.
func (a *actor) greet(ctx context.Context, model string) ([]Input, error) {
	inputs, first := slices.Clone(a.Inputs), !a.past.Started()
	fresh := slices.IndexFunc(inputs, func(in Input) bool { return !a.past.HasInput(in.ID) })
	var events []hook.Input
	switch {
	case a.Child:
		events = []hook.Input{{Event: hook.SubagentStart}}
	case first && fresh >= 0:
		events = []hook.Input{
			{Event: hook.SessionStart, Fields: map[string]string{"source": "startup", "model": model}},
			{Event: hook.UserPromptSubmit, Fields: map[string]string{"prompt": inputs[fresh].Text}},
		}
	default:
		events = []hook.Input{{Event: hook.SessionStart, Fields: map[string]string{"source": "resume", "model": model}}}
	}
	var added []string
	for _, event := range events {
		switch r := a.fire(ctx, event, nil); {
		case r.Halt:
			return nil, halted(r)
		case r.Block:
			return nil, fmt.Errorf("%w, refusing its prompt: %s", ErrHalted, r.Reason)
		case r.Context != "":
			added = append(added, "A hook adds: "+r.Context)
		}
	}
	if fresh < 0 || strings.TrimSpace(inputs[fresh].Text) == "" {
		return inputs, context.Cause(ctx)
	}
	var before string
	if first && !a.Child {
		before = a.Type.own.InitialPrompt
	}
	inputs[fresh].Text = paragraphs(before, inputs[fresh].Text, paragraphs(added...), a.planNotice())
	return inputs, context.Cause(ctx)
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// beforeStopping reports whether a hook keeps the agent working, as hooks have done blocks times already.
func (a *actor) beforeStopping(ctx context.Context, blocks int) (goOn bool, err error) {
	event := hook.Input{Event: hook.Stop, StopHookActive: blocks > 0, Fields: map[string]string{"last_assistant_message": a.past.LastMessage()}}
	if a.Child {
		event.Event = hook.SubagentStop
	}
	r := a.fire(ctx, event, nil)
	switch {
	case r.Halt || !r.Block:
		return false, context.Cause(ctx)
	case blocks == hook.MaxStopBlocks:
		a.note(ctx, fmt.Sprintf("A %s hook has kept the agent working %d times, and is now overruled: %s", event.Event, blocks, r.Reason))
		return false, nil
	}
	return true, a.past.Append(ctx, history.Notice("A hook does not let you finish yet: "+r.Reason))
}

// takeLeave runs even for an agent that was stopped.
func (a *actor) takeLeave(ctx context.Context) {
	if !a.Child {
		a.fire(context.WithoutCancel(ctx), hook.Input{Event: hook.SessionEnd, Fields: map[string]string{"reason": "other"}}, nil)
	}
}

func (a *actor) mayCompact(ctx context.Context) bool {
	return !a.fire(ctx, hook.Input{Event: hook.PreCompact, Fields: map[string]string{"trigger": "auto"}}, nil).Block
}

// recall returns what a summary must not lose. Subfolders' instructions come again when their files are used.
func (a *actor) recall(ctx context.Context) string {
	a.instructions = a.loadInstructions(ctx)
	r := a.fire(ctx, hook.Input{Event: hook.SessionStart, Fields: map[string]string{"source": "compact"}}, nil)
	return paragraphs(r.Context, a.planNotice())
}
