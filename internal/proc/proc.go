// Package proc is the only place that starts child processes. It owns their
// timeouts, and ends whole trees of them, also after a crash.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// ErrTimeout is returned for a command that outlived its Timeout.
var ErrTimeout = errors.New("timed out")

// Command describes one child process.
type Command struct {
	// Args[0] is looked up in the PATH of Env, not in this process's.
	Args []string
	Dir  string
	// Env is the whole environment, to which a slot adds. The last value of a name wins.
	Env []string
	// Unset names variables to leave out, also of what a launcher adds to Env.
	Unset []string
	Stdin io.Reader
	// Writers other than files stop receiving shortly after the command
	// exits, even if it left something running in the background.
	Stdout, Stderr io.Writer
	// Files become descriptors 3 and up. A sandbox does not pass them on.
	Files []*os.File
	// Timeout is unlimited when zero.
	Timeout time.Duration
	// Namespace gives the command, on Linux, a user and a mount namespace of its own,
	// in which it may mount. It stays the same user, and dies with this process.
	Namespace bool
}

// Shell returns the arguments that run script with sh.
func Shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// Quote makes text one word that keeps every byte, in any POSIX shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Launcher starts commands. A slot is one, and a sandbox wraps one.
type Launcher interface {
	// Start begins c. When ctx ends first, c and all it started are killed.
	Start(ctx context.Context, c Command) (*Process, error)
}

// Run starts c and waits for it.
func Run(ctx context.Context, l Launcher, c Command) error {
	p, err := l.Start(ctx, c)
	if err != nil {
		return err
	}
	return p.Wait()
}

// ExitError reports a command that ran and did not succeed.
type ExitError struct {
	// Code is 128 plus the signal for a killed command, as in a shell.
	Code int
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// Process is a started command.
type Process struct {
	pid  int
	done chan struct{}
	err  error
}

// PID returns the process id.
func (p *Process) PID() int { return p.pid }

// Done is closed when Wait would no longer block.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns nil, an *ExitError, ErrTimeout, or the cause of the context's end.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// outputGrace bounds the wait for pipes that a background process holds open.
const outputGrace = time.Second

// prepare gives the command a session of its own, so that it cannot prompt on
// the terminal and what it starts can be told from everything else.
func prepare(c Command) (*exec.Cmd, error) {
	path, err := LookPath(c.Args[0], c.Env)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: path, Args: c.Args, Dir: c.Dir,
		Env:   append([]string{}, Without(c.Env, c.Unset...)...), // nil would inherit ours
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, ExtraFiles: c.Files,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   outputGrace,
	}
	if c.Namespace {
		err = isolate(cmd)
	}
	return cmd, err
}

// Detach starts a command that outlives this process and belongs to no group.
func Detach(c Command) (*Process, error) {
	cmd, err := prepare(c)
	if err != nil {
		return nil, err
	}
	wait, err := startWithOutputs(cmd)
	if err != nil {
		return nil, err
	}
	return Watch(cmd.Process.Pid, wait), nil
}

// Watch returns a Process that ends when wait returns, for a command that something else runs.
func Watch(pid int, wait func() error) *Process {
	p := &Process{pid: pid, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = wait()
	}()
	return p
}

func classify(err error) error {
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return &ExitError{Code: 128 + int(status.Signal())}
	}
	return &ExitError{Code: exit.ExitCode()}
}
