// Package shell holds the Bash tool.
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 10 * time.Minute
)

var spec = tool.Spec{
	Name: "Bash", Command: "command",
	Description: "Runs a shell command, with no terminal and no input. The folder and exported variables carry over to " +
		"the next call, but are reset when you are resumed. Start a server with & and send its output to a file. " +
		"To read, search and edit files, prefer the file tools.",
}

type input struct {
	Command     string `json:"command"`
	Timeout     int64  `json:"timeout,omitempty" jsonschema:"In milliseconds; 120000 by default and 600000 at most"`
	Description string `json:"description,omitempty" jsonschema:"What the command does, in a few words"`
	// The names are those that models know.
	Unconfined    bool   `json:"dangerouslyDisableSandbox,omitempty" jsonschema:"Ask a person to let this one command run outside the sandbox, from your working folder. Only for what the sandbox has refused"`
	Justification string `json:"justification,omitempty" jsonschema:"Why it must run outside the sandbox, for that person"`
}

func (in input) timeout() time.Duration {
	if in.Timeout <= 0 {
		return defaultTimeout
	}
	return time.Duration(min(in.Timeout, maxTimeout.Milliseconds())) * time.Millisecond
}

// Shell runs one call at a time, each in a process of its own.
type Shell struct {
	// outside is nil unless workspace is a sandbox.
	workspace, outside tool.Workspace
	env                []string
	state              state
}

// New returns a shell that starts in the workspace's folder, and in sandbox unless
// that is nil. It runs the bash on the PATH of env, or else sh.
func New(w tool.Workspace, sandbox proc.Launcher, env []string) *Shell {
	s := &Shell{workspace: tool.WithoutKeys(w, env), env: env, state: state{folder: w.Dir()}}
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
	text, err := s.Run(ctx, call, Command{Text: in.Command, Timeout: in.timeout(), Unconfined: in.Unconfined})
	if !sameFile(s.state.folder, s.workspace.Dir()) {
		text = strings.TrimLeft(text+"\n[The shell is in "+s.state.folder+"]", "\n")
	}
	switch exit, exited := errors.AsType[*proc.ExitError](err); {
	case err == nil:
		return tool.Output{Text: text}, nil
	case exited:
		return tool.Output{}, fmt.Errorf("Exit code %d\n%s", exit.Code, text) //nolint:staticcheck // the wording that models know
	case errors.Is(err, proc.ErrTimeout):
		return tool.Output{}, fmt.Errorf("timed out after %v and was killed; raise timeout, or start it with &\n%s", in.timeout(), text)
	}
	return tool.Output{}, fmt.Errorf("%w%s", err, strings.TrimRight("\n"+text, "\n"))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
