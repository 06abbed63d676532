package agents

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
	"coppice/agents/internal/loop"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/runner"
	"coppice/internal/relay"
)

const (
	defaultSilence = 30 * time.Minute

	toolsNotice = "Coppice's tools, such as SendMessage, are those of the MCP server " + runner.ServerName + ". " +
		"Start other agents only with its Agent tool."
	interruptedNotice = "You were interrupted, and your files are as you left them. A call that got no result may have run in full, in part " +
		"or not at all, so check before you repeat it. Only one that waited for an agent or a person is safe to repeat: " +
		"with exactly the same input, it takes up that wait again. Carry on."
	planByReport = "You have no ExitPlanMode tool. Give the plan as your last message, and a person will be shown it."
)

// turn is one prompt to a runner, and the runner.Host that it reports to.
type turn struct {
	*actor
	loop   *loop.Loop
	traits runner.Traits
	// life ends with the turn, and fail ends it early.
	life     context.Context
	fail     context.CancelCauseFunc
	watchdog *runner.Watchdog

	// listening guards told, the place in the story up to which the program has been told.
	listening sync.Mutex
	told      int
	// alone is held by a served call that is not concurrent.
	alone sync.Mutex

	mu      sync.Mutex
	said    string
	permits map[string]*permit
	serving map[string]bool
}

func (a *actor) newTurn(l *loop.Loop) *turn {
	return &turn{actor: a, loop: l, traits: a.Runner.adapter().Traits(), permits: map[string]*permit{}, serving: map[string]bool{}}
}

// drive runs the loop with the agent's runner in the model's place.
func (a *actor) drive(ctx context.Context, l *loop.Loop) error {
	return a.Kit.explain(a.Runner, l.Relay(ctx, func(ctx context.Context) error {
		err := a.takeUp(ctx, l, a.past.Conversation())
		if !runner.HasFault(err, runner.Faltered) {
			return err
		}
		a.note(ctx, a.Runner.Name+" failed, and is started once more: "+err.Error())
		last := a.past.Conversation()
		if last.Heard() == 0 { // it may not have stored its instructions
			last = history.Conversation{}
		}
		return a.takeUp(ctx, l, last)
	}))
}

// takeUp takes a turn in the last conversation, or in a new one if the runner cannot.
func (a *actor) takeUp(ctx context.Context, l *loop.Loop, last history.Conversation) error {
	if a.Runner.adapter().Traits().Resumes && last.Runner == a.Runner.Name && last.ID != "" {
		if err := a.newTurn(l).take(ctx, last); !runner.HasFault(err, runner.Forgotten) {
			return err
		}
		a.note(ctx, a.Runner.Name+" has lost the conversation, so a new one is told what was asked and reported.")
	}
	return a.newTurn(l).take(ctx, history.Conversation{})
}

// take throws away what a program that need not ask has written in plan mode.
func (t *turn) take(ctx context.Context, last history.Conversation) (err error) {
	run := func() error { return t.run(ctx, last) }
	heldBack := t.planning() && !t.traits.AsksAlways
	if heldBack && t.Scratch != nil {
		err = t.Scratch(ctx, run)
	} else {
		err = run()
	}
	if err != nil {
		return err
	}
	entries := []Entry{{Kind: chat.KindReport, Runner: t.Runner.Name, Body: t.said}}
	if heldBack && !t.parentPlans {
		sequel, err := t.afterPlanning(ctx)
		if err != nil {
			return err
		}
		entries = append(entries, sequel...)
	}
	return t.past.Append(ctx, entries...)
}

// afterPlanning returns what sets such a program to work once its plan is approved, or to plan again.
func (t *turn) afterPlanning(ctx context.Context) ([]Entry, error) {
	if !t.planning() {
		return []Entry{history.Notice("Your plan is approved, and from now on you can write. Carry it out.")}, nil
	}
	if t.traits.Tools || t.Ask == nil || t.Authority.Mode == permission.DontAsk || strings.TrimSpace(t.said) == "" {
		return nil, nil
	}
	id := t.callID(exitPlanSpec.Name, []byte(t.said))
	out, err := t.exitPlanMode(ctx, Call{ID: id, Authority: Authority{Planning: true}}, planInput{Plan: chat.Clip(t.said, maxPlanBytes-100)})
	if out.Decision == nil {
		return nil, err
	}
	if err != nil {
		out.Text = err.Error()
	}
	return []Entry{{Kind: chat.KindServed, Runner: t.Runner.Name, ID: id, Decision: out.Decision, Planning: out.Planning}, history.Notice(out.Text)}, nil
}

func (t *turn) run(ctx context.Context, last history.Conversation) error {
	ctx, t.fail = context.WithCancelCause(ctx)
	defer t.fail(nil)
	var stop context.CancelFunc
	t.life, t.watchdog, stop = runner.Watch(ctx, cmp.Or(t.Runner.Silence, defaultSilence))
	defer stop()
	socket, err := relay.Listen()
	if err != nil {
		return err
	}
	defer t.serve(socket)()

	t.report("thinking")
	err = t.Runner.adapter().Run(t.life, runner.Turn{
		Command: t.Runner.Command, Workspace: t.Workspace, Env: t.Env,
		ExtraEnv:     slices.Concat(t.Runner.Env, []string{relay.Variable + "=" + socket.Path}),
		Instructions: t.briefing(), Prompt: t.prompt(last), Conversation: last.ID, LastFolder: last.Folder,
		Model: t.Runner.modelFor(t.Model, t.Type), MaxTurns: t.maxTurns(),
		ReadOnly: t.Authority.ReadOnly || t.planning(),
		Tools:    runner.Server{Command: socket.Command, Names: t.lent().Names()}, Private: filepath.Dir(socket.Path), Host: t, Report: t.setReport, Watchdog: t.watchdog,
	})
	return cmp.Or(context.Cause(t.life), err)
}

func (t *turn) briefing() string {
	if t.traits.Tools {
		return paragraphs(t.past.System(), toolsNotice)
	}
	return t.past.System()
}

func (t *turn) prompt(last history.Conversation) (text string) {
	text, t.told = t.past.Story(last.Heard())
	if t.past.Conversation().Unfinished || text == "" {
		text = paragraphs(text, interruptedNotice)
	}
	if t.planning() && !t.parentPlans && !t.traits.Tools {
		text = paragraphs(text, planByReport)
	}
	return text
}
