package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/files"
	"coppice/agents/internal/grade"
	"coppice/agents/internal/history"
	"coppice/agents/internal/instructions"
	"coppice/agents/internal/loop"
	"coppice/agents/internal/lsp"
	"coppice/agents/internal/memory"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/shell"
	"coppice/agents/internal/tool"
)

// actor is an Agent during one Run. Its Authority is narrowed by its type.
type actor struct {
	Agent
	past   *history.History
	shell  *shell.Shell
	places permission.Places
	// events tells the agent of its commands in the background.
	events loop.Events
	// parentPlans says that plan mode is a parent's, which only that parent can end.
	parentPlans  bool
	offered      tool.Set
	instructions *instructions.Set
	// opening is the skill whose commands are being run, which no transcript names yet, and forking
	// the one that a child follows. A runner's other calls may come meanwhile.
	opening, forking atomic.Pointer[kitSkill]
	// patience is that of shell.Background.
	patience time.Duration
	// runtime and languages are set only for a model's work.
	runtime   *Runtime
	languages *lsp.Session
}

func newActor(a Agent, past *history.History) *actor {
	parentPlans := a.Child && a.Authority.Planning
	a.Kit, a.Authority = cmp.Or(a.Kit, &Kit{}), a.Type.narrow(a.Authority)
	if a.Authority.Mode == permission.Bypass {
		a.Sandbox = nil
	}
	return &actor{
		Agent: a, past: past, shell: shell.New(a.Workspace, a.Sandbox, a.Env), parentPlans: parentPlans, patience: 30 * time.Second,
		places: a.Kit.places(a.Workspace.Dir(), a.Hidden, a.Workspace.TempDir()),
	}
}

// work takes no model for an agent with a runner.
func (a *actor) work(ctx context.Context, model chat.Model) error {
	notes := a.openMemory(ctx)
	background := shell.NewBackground(&a.events, a.past.Background(), a.patience)
	a.shell.Background = background
	a.instructions = a.loadInstructions(ctx)
	a.offered = a.tools(ctx, notes)
	run := loop.Loop{
		History: a.past, Model: model, Folder: a.Workspace.Dir(), Mail: a.Mail, Events: &a.events, MaxTurns: a.maxTurns(),
		Tools:      tool.Dispatcher{Tools: a.offered, Guard: a.guard, Record: a.past.Append},
		MayCompact: a.mayCompact, Recall: a.recall, Learn: a.Learn,
	}
	proceed, modelName := run.Run, a.Model
	if a.Runner != nil {
		proceed = func(ctx context.Context) error { return a.drive(ctx, &run) }
	} else {
		modelName = model.ID()
	}
	var err error
	if run.Inputs, err = a.greet(ctx, modelName); err != nil {
		return err
	}
	run.Inputs = append(run.Inputs, background.Gone()...)
	defer a.takeLeave(ctx)
	defer background.Close()
	a.describeTools(ctx)
	if !a.past.Started() {
		if run.System, err = a.systemPrompt(ctx, notes); err != nil {
			return err
		}
	}
	for blocks := 0; ; blocks++ {
		for listen := true; listen; listen = background.Linger() {
			if err := proceed(ctx); err != nil {
				return err
			}
		}
		if goOn, err := a.beforeStopping(ctx, blocks); !goOn || err != nil {
			return err
		}
	}
}

// maxTurns is the lesser of the run's limit and the type's.
func (a *actor) maxTurns() int {
	own := a.Type.own.MaxTurns
	return min(cmp.Or(a.MaxTurns, own), cmp.Or(own, a.MaxTurns))
}

// note tells the user something that the model need not know.
func (a *actor) note(ctx context.Context, texts ...string) {
	for _, text := range texts {
		a.report(text)
		_ = a.past.Append(ctx, Note(text)) // the next entry that matters reports a broken transcript
	}
}

// tools does not depend on plan mode, since a model is told of its tools only once.
func (a *actor) tools(ctx context.Context, notes *memory.Memory) tool.Set {
	policy := a.policy(ctx)
	all := slices.Concat(a.builtinTools(), a.webTools(), a.shell.Background.Tools(a.Tools), a.Tools, a.skillTools(), memoryTools(notes), a.serverTools(ctx, policy))
	all.Promote(a.Type.Tools)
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
		a.shell.Tool(), a.shell.MonitorTool(),
		tool.New(lspSpec, permission.ReadsFiles, a.askLanguageServer),
		tool.New(questionSpec, permission.AsksPerson, a.askQuestions),
		tool.New(enterPlanSpec, permission.Harmless, a.enterPlanMode),
		tool.New(exitPlanSpec, permission.AsksPerson, a.exitPlanMode),
	)
}

// policy returns what judges a call made now.
func (a *actor) policy(ctx context.Context) permission.Policy {
	p := a.Kit.policy(a.Authority, a.places)
	p.Planning, p.Confined = a.planning(), a.Sandbox != nil
	if a.Runner != nil && a.Runner.Unconfined() { // it has nothing to gain
		p.Unconfined = nil
	}
	for _, s := range a.skillsInUse() {
		p.Rules, p.Without = slices.Concat(p.Rules, s.rules), slices.Concat(p.Without, s.DisallowedTools)
	}
	if s := a.forking.Load(); s != nil {
		p.Without = slices.Concat(p.Without, s.DisallowedTools)
	}
	p.Shell = grade.Shell{
		Dir: a.Workspace.Dir(), Root: a.Workspace.Dir(), Home: p.Places.Home, POSIX: a.shell.POSIX(),
		Alias: func(dir, name string) string { return a.shell.Alias(ctx, dir, name) },
	}
	if p.Planning || p.Mode != permission.AcceptEdits { // elsewhere it would run all the same
		p.Shell.Reconfigured = sync.OnceValue(func() bool { return a.shell.GitReconfigured(ctx) })
	}
	return p
}

// runCommand makes a Bash call that no model's turn holds.
func (a *actor) runCommand(ctx context.Context, id, command string, timeout time.Duration) (output string, err error) {
	out, err := a.guardWithin(ctx, bashUse(id, command, func(ctx context.Context, call Call, command string) (string, error) {
		return a.shell.Run(ctx, call, shell.Command{Text: command, Timeout: timeout})
	}))
	return out.Text, cmp.Or(out.Halt, err)
}

// bashUse returns a call that is judged as Bash's. run gets the command, which a hook may have replaced.
func bashUse(id, command string, run func(context.Context, Call, string) (string, error)) tool.Use {
	type input struct {
		Command string `json:"command"`
	}
	bash := tool.New(tool.Spec{Name: "Bash", Command: "command"}, permission.RunsCommands, func(ctx context.Context, call Call, in input) (tool.Output, error) {
		text, err := run(ctx, call, in.Command)
		return tool.Output{Text: text}, err
	})
	raw, _ := json.Marshal(input{command})                                  // text always has an encoding
	use, _ := tool.Bind(bash, chat.Block{ID: id, Name: "Bash", Input: raw}) // and fits the schema
	return use
}

// guardWithin makes a call that gets no result of its own, and so stores its decision by itself.
func (a *actor) guardWithin(ctx context.Context, use tool.Use) (tool.Output, error) {
	out, err := a.guard(ctx, use)
	if out.Decision != nil {
		if err := a.past.Append(ctx, Entry{Kind: chat.KindDecided, ID: use.Block.ID, Decision: out.Decision}); err != nil {
			return tool.Output{}, tool.Abort{Err: err}
		}
		out.Decision = nil
	}
	return out, err
}
