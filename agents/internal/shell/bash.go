// Package shell holds the tools that run commands.
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 10 * time.Minute

	defaultBackgroundTimeout = 30 * time.Minute
	maxBackgroundTimeout     = 2 * time.Hour
)

var spec = tool.Spec{
	Name: "Bash", Command: "command",
	Description: "Runs a shell command, with no terminal and no input. The folder and exported variables carry over to " +
		"the next call, but are reset when you are resumed. Use run_in_background for a server, or for a long command while you do other things, and stop a server before you finish. " +
		"To read, search and edit files, prefer the file tools.",
}

type input struct {
	Command     string `json:"command"`
	Timeout     int64  `json:"timeout,omitempty" jsonschema:"In milliseconds; 120000 by default and 600000 at most, or in the background 1800000 and 7200000"`
	Description string `json:"description,omitempty" jsonschema:"What the command does, in a few words"`
	Background  bool   `json:"run_in_background,omitempty" jsonschema:"Return at once, and be told when it has ended"`
	// The names are those that models know.
	Unconfined    bool   `json:"dangerouslyDisableSandbox,omitempty" jsonschema:"Ask a person to let this one command run outside the sandbox, from your working folder. Only for what the sandbox has refused"`
	Justification string `json:"justification,omitempty" jsonschema:"Why it must run outside the sandbox, for that person"`
}

func (in input) timeout() time.Duration {
	if in.Background {
		return bounded(in.Timeout, defaultBackgroundTimeout, maxBackgroundTimeout)
	}
	return bounded(in.Timeout, defaultTimeout, maxTimeout)
}

func bounded(milliseconds int64, byDefault, atMost time.Duration) time.Duration {
	if milliseconds <= 0 {
		return byDefault
	}
	return time.Duration(min(milliseconds, atMost.Milliseconds())) * time.Millisecond
}

// Shell runs one call at a time, each in a process of its own.
type Shell struct {
	// Background must be set before the tools are used.
	Background *Background

	// outside is nil unless workspace is a sandbox.
	workspace, outside tool.Workspace
	env                []string
	state              state
	findBash           func() (string, error)
}

// New returns a shell that starts in the workspace's folder, and in sandbox unless
// that is nil. It runs the bash on the PATH of env, or else sh.
func New(w tool.Workspace, sandbox proc.Launcher, env []string) *Shell {
	s := &Shell{workspace: tool.WithoutKeys(w, env), env: env, state: state{folder: w.Dir()}}
	s.findBash = sync.OnceValues(func() (string, error) { return proc.LookPath("bash", env) })
	if sandbox != nil {
		s.workspace, s.outside = tool.Through(w, sandbox, env), s.workspace
	}
	return s
}

// Tool returns the Bash tool.
func (s *Shell) Tool() tool.Tool { return tool.New(spec, permission.RunsCommands, s.call) }

// Folder returns where the next command would start.
func (s *Shell) Folder() string { return s.state.folder }

// Alias returns what a git alias stands for in a folder, or "".
func (s *Shell) Alias(ctx context.Context, dir, name string) string {
	return Alias(ctx, s.workspace, proc.Command{Dir: dir}, name)
}

// Alias returns what a git alias stands for with the folder and variables of where, or "".
func Alias(ctx context.Context, l proc.Launcher, where proc.Command, name string) string {
	var out strings.Builder
	where.Args, where.Stdout, where.Timeout = []string{"git", "config", "--get", "alias." + name}, &out, time.Minute
	_ = proc.Run(ctx, l, where) // git fails for a name that is no alias
	return strings.TrimSpace(out.String())
}

func (s *Shell) call(ctx context.Context, call tool.Call, in input) (tool.Output, error) {
	command := Command{Text: in.Command, Timeout: in.timeout(), Unconfined: in.Unconfined}
	if in.Background {
		return s.Background.start(ctx, *s, call, command, false)
	}
	text, err := s.Run(ctx, call, command)
	if !sameFile(s.state.folder, s.workspace.Dir()) {
		text = strings.TrimLeft(text+"\n[The shell is in "+s.state.folder+"]", "\n")
	}
	switch exit, exited := errors.AsType[*proc.ExitError](err); {
	case err == nil:
		return tool.Output{Text: text}, nil
	case exited:
		return tool.Output{}, fmt.Errorf("Exit code %d\n%s", exit.Code, text) //nolint:staticcheck // the wording that models know
	case errors.Is(err, proc.ErrTimeout):
		return tool.Output{}, fmt.Errorf("timed out after %v and was killed; raise timeout, or use run_in_background\n%s", in.timeout(), text)
	}
	return tool.Output{}, fmt.Errorf("%w%s", err, strings.TrimRight("\n"+text, "\n"))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
