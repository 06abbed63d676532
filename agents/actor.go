package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/files"
	"coppice/agents/internal/grade"
	"coppice/agents/internal/history"
	"coppice/agents/internal/loop"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/shell"
	"coppice/agents/internal/tool"
)

// actor is an Agent during one Run. Its Authority is narrowed by its type.
type actor struct {
	Agent
	past  *history.History
	shell *shell.Shell
	// parentPlans says that plan mode is a parent's, which only that parent can end.
	parentPlans bool
}

func newActor(a Agent, past *history.History) *actor {
	parentPlans := a.Child && a.Authority.Planning
	a.Kit, a.Authority = cmp.Or(a.Kit, &Kit{}), a.Type.narrow(a.Authority)
	a.Events = cmp.Or(a.Events, &Events{})
	if a.Authority.Mode == permission.Bypass {
		a.Sandbox = nil
	}
	return &actor{Agent: a, past: past, shell: shell.New(a.Workspace, a.Sandbox, a.Env), parentPlans: parentPlans}
}

func (a *actor) work(ctx context.Context, model chat.Model) error {
	run := loop.Loop{
		History: a.past, Model: model, System: systemPrompt(a.Type, a.Workspace.Dir()),
		Folder: a.Workspace.Dir(), Inputs: a.Inputs, Mail: a.Mail, Events: a.Events, MaxTurns: a.MaxTurns,
		Tools: tool.Dispatcher{Tools: a.tools(ctx), Guard: a.guard, Record: a.past.Append},
	}
	return run.Run(ctx)
}

// tools does not depend on plan mode, since a model is told of its tools only once.
func (a *actor) tools(ctx context.Context) tool.Set {
	all := slices.Concat(a.builtinTools(), a.Tools)
	policy := a.policy(ctx)
	policy.Planning = a.Authority.Planning || !policy.ReadOnly && policy.Offers(enterPlanSpec.Name, permission.Harmless)
	return all.Offered(func(name string, effect permission.Effect) bool {
		switch name {
		case enterPlanSpec.Name:
			return !a.parentPlans && !policy.ReadOnly && policy.Offers(name, effect) && policy.Offers(exitPlanSpec.Name, effect)
		case exitPlanSpec.Name:
			return !a.parentPlans && policy.Planning && policy.Offers(name, effect)
		}
		return policy.Offers(name, effect)
	})
}

func (a *actor) builtinTools() tool.Set {
	return append(files.Tools(tool.WithoutKeys(a.Workspace, a.Env), a.past.Seen),
		a.shell.Tool(),
		tool.New(questionSpec, permission.AsksPerson, a.askQuestions),
		tool.New(enterPlanSpec, permission.Harmless, a.enterPlanMode),
		tool.New(exitPlanSpec, permission.AsksPerson, a.exitPlanMode),
	)
}

// policy returns what judges a call made now.
func (a *actor) policy(ctx context.Context) permission.Policy {
	p := a.Kit.policy(a.Authority, a.Workspace.Dir(), a.Hidden)
	p.Planning, p.Confined = a.parentPlans || a.past.Planning(a.Authority.Planning), a.Sandbox != nil
	p.Places.Own = []string{a.Workspace.TempDir()}
	p.Shell = grade.Shell{
		Dir: a.shell.Folder(), Root: a.Workspace.Dir(), Home: p.Places.Home,
		Alias: func(dir, name string) string { return a.shell.Alias(ctx, dir, name) },
	}
	return p
}

// runCommand makes a Bash call that no model's turn holds.
func (a *actor) runCommand(ctx context.Context, id, command string, timeout time.Duration) (output string, err error) {
	type input struct {
		Command string `json:"command"`
	}
	bash := tool.New(tool.Spec{Name: "Bash", Command: "command"}, permission.RunsCommands, func(ctx context.Context, call Call, in input) (tool.Output, error) {
		text, err := a.shell.Run(ctx, call, shell.Command{Text: in.Command, Timeout: timeout})
		return tool.Output{Text: text}, err
	})
	raw, _ := json.Marshal(input{command}) // text always has an encoding
	use, err := bash.Bind(chat.Block{ID: id, Name: "Bash", Input: raw})
	if err != nil {
		return "", err
	}
	out, err := a.guard(ctx, use)
	if abort, ok := errors.AsType[tool.Abort](err); ok {
		return "", abort.Err
	}
	if out.Decision != nil {
		err = cmp.Or(a.past.Append(ctx, Entry{Kind: chat.KindDecided, ID: id, Decision: out.Decision}), err)
	}
	return out.Text, cmp.Or(out.Halt, err)
}
