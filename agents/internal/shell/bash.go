// Package shell holds the Bash tool.
package shell

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 10 * time.Minute
)

//go:embed call.sh
var callScript string

var spec = tool.Spec{
	Name: "Bash",
	Description: "Runs a shell command, with no terminal and no input. The folder and exported variables carry over to " +
		"the next call, but are reset when you are resumed. Start a server with & and send its output to a file. " +
		"To read, search and edit files, prefer the file tools.",
}

type input struct {
	Command     string `json:"command"`
	Timeout     int64  `json:"timeout,omitempty" jsonschema:"In milliseconds; 120000 by default and 600000 at most"`
	Description string `json:"description,omitempty" jsonschema:"What the command does, in a few words"`
}

func (in input) timeout() time.Duration {
	if in.Timeout <= 0 {
		return defaultTimeout
	}
	return time.Duration(min(in.Timeout, maxTimeout.Milliseconds())) * time.Millisecond
}

// shell runs one call at a time, each in a process of its own.
type shell struct {
	workspace tool.Workspace
	env       []string
	state     state
}

// Tool returns a Bash tool that starts in the workspace's folder. It runs the bash on the PATH of env, or else sh.
func Tool(w tool.Workspace, env []string) tool.Tool {
	s := &shell{workspace: w, env: env, state: state{folder: w.Dir()}}
	return tool.New(spec, tool.RunsCommands, s.call)
}

func (s *shell) call(ctx context.Context, _ tool.Call, in input) (tool.Output, error) {
	if _, err := os.Stat(s.state.folder); err != nil {
		gone := s.state.folder
		s.state.folder = s.workspace.Dir()
		return tool.Output{}, fmt.Errorf("the command did not run, because the shell's folder %s is gone; it is now in %s", gone, s.state.folder)
	}
	scratch, err := os.MkdirTemp(s.workspace.TempDir(), "bash-")
	if err != nil {
		return tool.Output{}, fmt.Errorf("prepare command: %w", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }() // it goes with the temporary folder at the latest
	output, err := newCapture(s.workspace.TempDir())
	if err != nil {
		return tool.Output{}, fmt.Errorf("prepare command: %w", err)
	}
	err = s.run(ctx, in, scratch, output)
	text := output.finish()
	exit, exited := errors.AsType[*proc.ExitError](err)
	if err == nil || exited {
		s.state.update(scratch)
	}
	if !sameFile(s.state.folder, s.workspace.Dir()) {
		text = strings.TrimLeft(text+"\n[The shell is in "+s.state.folder+"]", "\n")
	}
	switch {
	case err == nil:
		return tool.Output{Text: text}, nil
	case exited:
		return tool.Output{}, fmt.Errorf("Exit code %d\n%s", exit.Code, text) //nolint:staticcheck // the wording that models know
	case errors.Is(err, proc.ErrTimeout):
		return tool.Output{}, fmt.Errorf("timed out after %v and was killed; raise timeout, or start it with &\n%s", in.timeout(), text)
	}
	return tool.Output{}, fmt.Errorf("run command: %w\n%s", err, text)
}

func (s *shell) run(ctx context.Context, in input, scratch string, output capture) error {
	if err := os.WriteFile(filepath.Join(scratch, "restore"), []byte(s.state.script()), 0o600); err != nil {
		return err
	}
	program, err := proc.LookPath("bash", s.env)
	if err != nil {
		program = "/bin/sh"
	}
	ctx, stop := output.guard(ctx)
	defer stop()
	return proc.Run(ctx, s.workspace, proc.Command{
		Args:   []string{program, "-c", callScript, filepath.Base(program), scratch, in.Command},
		Env:    []string{"GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0"},
		Stdout: output.file, Stderr: output.file,
		Timeout: in.timeout(),
	})
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
