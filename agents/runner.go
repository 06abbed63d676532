package agents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/acp"
	"coppice/agents/internal/runner/claudecode"
	"coppice/agents/internal/runner/codex"
	"coppice/agents/internal/runner/template"
	"coppice/internal/proc"
)

// BuiltinRunner names the built-in loop among runners.
const BuiltinRunner = "builtin"

// adapters has one entry for each kind of runner.
var adapters = map[string]func(Runner) runner.Runner{
	"claude":   func(Runner) runner.Runner { return claudecode.Runner{} },
	"codex":    func(Runner) runner.Runner { return codex.Runner{} },
	"gemini":   func(Runner) runner.Runner { return acp.Gemini() },
	"opencode": func(Runner) runner.Runner { return acp.OpenCode() },
	"acp":      func(Runner) runner.Runner { return acp.Runner{} },
	"command":  func(r Runner) runner.Runner { return template.New(r.Command) },
}

// Runner is another vendor's program that drives an agent in place of the built-in loop.
// Its methods are for one that Runners.Find has returned.
type Runner struct {
	// Name is the user's. Kind is claude, codex, gemini, opencode, acp or command.
	Name, Kind string
	// Command is the program and its arguments. For the kind command it is a template.
	Command []string
	// Env adds to the run's environment.
	Env []string
	// Files are gitignore patterns for what the program writes for itself, beyond those that its kind is known for.
	Files []string
	// Model is used when neither the task nor its type names one.
	Model string
	// Silence is how long the program may print nothing. Zero is half an hour.
	Silence time.Duration
}

// Runners says which runners there are, and which is the run's. The zero value has only the built-in loop.
type Runners struct {
	Default string
	Known   map[string]Runner
}

// Runners returns those that the kit was loaded with.
func (k *Kit) Runners() Runners { return k.sources.Runners }

// Find returns the runner of a name, or of the run for "". It is nil for the built-in loop.
func (rs Runners) Find(name string) (*Runner, error) {
	if name = cmp.Or(name, rs.Default, BuiltinRunner); name == BuiltinRunner {
		return nil, nil
	}
	r, ok := rs.Known[name]
	if !ok {
		return nil, fmt.Errorf("unknown runner %q; known: %s", name, strings.Join(append([]string{BuiltinRunner}, slices.Sorted(maps.Keys(rs.Known))...), ", "))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return &r, nil
}

func (r Runner) check() error {
	switch {
	case adapters[r.Kind] == nil:
		return fmt.Errorf("the runner %s is of the unknown kind %q", r.Name, r.Kind)
	case len(r.Command) == 0:
		return fmt.Errorf("the runner %s has no command", r.Name)
	}
	return nil
}

// ErrNoProgram is the error for a runner whose program is not installed.
var ErrNoProgram = errors.New("is not installed, or not on the PATH")

// Locate returns the path of the runner's program.
func (r Runner) Locate(env []string) (string, error) {
	path, err := proc.LookPath(r.Command[0], slices.Concat(env, r.Env))
	if _, absent := os.Stat(path); err != nil || filepath.IsAbs(path) && absent != nil {
		return "", fmt.Errorf("the runner %s needs %s, which %w", r.Name, r.Command[0], ErrNoProgram)
	}
	return path, nil
}

// OwnFiles returns gitignore patterns for the files that must not land.
func (r Runner) OwnFiles() []string { return slices.Concat(r.adapter().Traits().Files, r.Files) }

// Unchecked reports whether the program can act without Coppice's rules being asked.
func (r Runner) Unchecked() bool { return !r.adapter().Traits().AsksAlways }

// Unconfined reports whether the program runs commands by itself, outside the sandbox.
func (r Runner) Unconfined() bool { return r.Kind == "command" || r.Kind == "acp" }

// HasTools reports whether the program is given Coppice's tools.
func (r Runner) HasTools() bool { return r.adapter().Traits().Tools }

func (r Runner) adapter() runner.Runner { return adapters[r.Kind](r) }

func isSize(name string) bool {
	return slices.Contains([]string{"haiku", "sonnet", "opus", "fable"}, name)
}

// modelFor passes over names that were meant for another program: the sizes that types and the
// Agent tool ask for, which only Claude Code knows, and the model of a type that names no runner.
func (r Runner) modelFor(task string, t Type) string {
	name := cmp.Or(task, t.Model)
	bare := strings.TrimPrefix(name, "anthropic/")
	switch {
	case r.Kind == "claude" && (isSize(bare) || strings.HasPrefix(bare, "claude-")):
		return bare
	case name == "" || isSize(name) || name == t.Model && t.Runner != r.Name:
		return r.Model
	}
	return name
}

// RunnerError is a runner that could not answer. Running the agent again takes up its conversation.
type RunnerError struct {
	Runner, Message string
	// PausedUntil is set for a usage limit, which is no fault of the task.
	PausedUntil time.Time
}

func (e *RunnerError) Error() string { return "runner " + e.Runner + ": " + e.Message }

// unknownReset is the pause after a usage limit that gave no time.
const unknownReset = 5 * time.Minute

// explain turns an adapter's error into one for callers, and remembers a usage limit.
func (k *Kit) explain(r *Runner, err error) error {
	fault, ok := errors.AsType[*runner.Error](err)
	if !ok {
		return err
	}
	failure := &RunnerError{Runner: r.Name, Message: fault.Message}
	switch fault.Fault {
	case runner.OutOfTurns:
		return ErrTurnLimit
	case runner.Missing:
		failure.Message += "; install it, then run `coppice resume`"
	case runner.LoggedOut:
		failure.Message = "it has no valid login: " + fault.Message + "; then run `coppice resume`"
	case runner.Limited:
		failure.Message = "it has reached a usage limit: " + fault.Message
		switch failure.PausedUntil = fault.Reset.Round(0); {
		case time.Since(fault.Reset) > time.Minute:
			failure.PausedUntil = time.Now().Add(unknownReset).Round(0)
		case time.Since(fault.Reset) > 0: // the two clocks differ a little
			failure.PausedUntil = time.Now().Add(5 * time.Second).Round(0)
		}
		k.limits.Store(r.Name, failure)
	}
	return failure
}

// Paused returns the usage limit that a runner has met and that still lasts, or nil.
func (k *Kit) Paused(r *Runner) error {
	if limit, ok := k.limits.Load(r.Name); ok && limit.(*RunnerError).PausedUntil.After(time.Now()) {
		return limit.(*RunnerError)
	}
	return nil
}

// LastFolder returns where a runner last held the conversation of a transcript, or "". Some can take it up only there.
func LastFolder(transcript []Entry) string {
	for _, e := range slices.Backward(transcript) {
		if e.Kind == chat.KindConversation {
			return e.Body
		}
	}
	return ""
}
