package shell

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

//go:embed call.sh
var callScript string

// Command is one that has been allowed.
type Command struct {
	Text string
	// Timeout is unlimited when zero.
	Timeout time.Duration
	// Unconfined commands run outside the sandbox, with nothing that earlier ones left in the shell.
	Unconfined bool

	env []string
	// output, if set, takes all that is printed, and Run returns none of it. watcher also gets the standard output.
	output  *capture
	watcher io.Writer
}

// withoutHooks keeps git status and git diff, which may refresh the index, from running a hook.
const withoutHooks = "GIT_CONFIG_PARAMETERS='core.hooksPath=/dev/null' 'core.fsmonitor=false'"

// POSIX reports whether commands are run by sh, for want of bash.
func (s *Shell) POSIX() bool {
	_, err := s.findBash()
	return err != nil
}

// Run returns a command's output, even with an error.
func (s *Shell) Run(ctx context.Context, call tool.Call, c Command) (string, error) {
	if tool.TermsOf(call).ReadOnly {
		c.env = []string{withoutHooks}
	}
	if c.Unconfined && s.outside != nil {
		return s.start(ctx, s.outside, c, c.Text)
	}
	if _, err := os.Stat(s.state.folder); err != nil {
		gone := s.state.folder
		s.state.folder = s.workspace.Dir()
		return "", fmt.Errorf("the command did not run, because the shell's folder %s is gone; it is now in %s", gone, s.state.folder)
	}
	if !tool.TermsOf(call).Graded {
		return s.runIn(ctx, &s.state, c)
	}
	inert, withheld := s.state.inert()
	text, err := s.runIn(ctx, &inert, c)
	if len(withheld) > 0 && err != nil {
		text += fmt.Sprintf("\n[It ran without the variables %s, which you exported earlier. If it needs one, set it in the same command.]",
			strings.Join(slices.Sorted(maps.Keys(withheld)), ", "))
	}
	maps.Copy(withheld, inert.set)
	s.state.folder, s.state.set = inert.folder, withheld
	return text, err
}

// runIn reaches its files through a root: confined commands can put links in their place.
func (s *Shell) runIn(ctx context.Context, st *state, c Command) (string, error) {
	temp, err := os.OpenRoot(s.workspace.TempDir())
	if err != nil {
		return "", err
	}
	defer func() { _ = temp.Close() }() // it is only a handle on the folder
	scratch := "bash-" + rand.Text()
	defer func() { _ = temp.RemoveAll(scratch) }() // it goes with the temporary folder at the latest
	if err := errors.Join(temp.Mkdir(scratch, 0o700), temp.WriteFile(scratch+"/restore", []byte(st.script()), 0o600)); err != nil {
		return "", err
	}
	text, err := s.start(ctx, s.workspace, c, callScript, filepath.Join(temp.Name(), scratch), c.Text)
	if _, exited := errors.AsType[*proc.ExitError](err); err == nil || exited {
		st.update(temp, scratch)
	}
	return text, err
}

func (s *Shell) start(ctx context.Context, l proc.Launcher, c Command, script string, args ...string) (text string, _ error) {
	if c.output == nil {
		own, err := newCapture(s.workspace.TempDir())
		if err != nil {
			return "", err
		}
		c.output = &own
		defer func() { text = own.finish() }()
	}
	var stdout io.Writer = c.output.file
	if c.watcher != nil {
		stdout = io.MultiWriter(stdout, c.watcher)
	}
	program, err := s.findBash()
	if err != nil {
		program = "/bin/sh"
	}
	ctx, stop := c.output.guard(ctx)
	defer stop()
	return "", proc.Run(ctx, l, proc.Command{
		Args: append([]string{program, "-c", script, filepath.Base(program)}, args...),
		Env:  append([]string{"GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0"}, c.env...), Unset: redefining(s.env),
		Stdout: stdout, Stderr: c.output.file, Timeout: c.Timeout,
	})
}

// redefining names the variables by which a new shell would get functions, aliases or options.
func redefining(env []string) []string {
	names := []string{"BASH_ENV", "CDPATH", "SHELLOPTS", "BASHOPTS"}
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "BASH_FUNC_") {
			names = append(names, name)
		}
	}
	return names
}
