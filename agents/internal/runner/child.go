package runner

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"coppice/internal/proc"
)

const (
	// exitGrace is how long a program that has answered may take to save its conversation and exit.
	exitGrace   = 5 * time.Second
	maxLine     = 64 << 20
	stderrBytes = 4000
)

var errLingered = errors.New("finished without exiting")

// Child is a running program. Its caller must call End or Wait.
type Child struct {
	Stdin io.WriteCloser
	// Stdout ends when the program does, even if something that it started holds the pipe.
	Stdout io.Reader

	turn    Turn
	output  *os.File
	stderr  *proc.Output
	process *proc.Process
	kill    context.CancelCauseFunc
}

// Start runs the turn's command with more arguments and variables. A program that is not there gives an *Error.
func (t Turn) Start(ctx context.Context, args []string, env ...string) (*Child, error) {
	theirIn, ourIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirIn.Close() }()
	ourOut, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ourIn.Close())
	}
	defer func() { _ = theirOut.Close() }()

	ctx, kill := context.WithCancelCause(ctx)
	c := &Child{Stdin: ourIn, turn: t, output: ourOut, stderr: proc.NewOutput(stderrBytes), kill: kill}
	c.process, err = t.Workspace.Start(ctx, proc.Command{
		Args: slices.Concat(t.Command, args), Env: slices.Concat(t.ExtraEnv, env),
		Stdin: theirIn, Stdout: theirOut, Stderr: io.MultiWriter(c.stderr, t.Watchdog),
	})
	if err != nil {
		c.release()
		if errors.Is(err, proc.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			err = &Error{Fault: Missing, Message: t.Command[0] + " is not installed, or not on the PATH"}
		}
		return nil, err
	}
	c.Stdout = io.TeeReader(remains{c}, t.Watchdog)
	go func() {
		<-c.process.Done()
		_ = ourOut.SetReadDeadline(time.Now().Add(time.Second)) // it may be closed by now
	}()
	return c, nil
}

// remains reads a child's output, and after its exit only what is left in the pipe.
type remains struct{ *Child }

func (r remains) Read(p []byte) (int, error) {
	select {
	case <-r.process.Done():
		_ = r.output.SetReadDeadline(time.Now().Add(time.Second)) // Read reports a closed pipe
	default:
	}
	n, err := r.output.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, os.ErrClosed) {
		err = io.EOF
	}
	return n, err
}

// Lines returns a scanner over Stdout that takes long lines.
func (c *Child) Lines() *bufio.Scanner {
	lines := bufio.NewScanner(c.Stdout)
	lines.Buffer(nil, maxLine)
	return lines
}

// Stderr returns the start and the end of what the program has written there.
func (c *Child) Stderr() string { return strings.TrimSpace(c.stderr.String()) }

// End closes the program's input, and kills it unless it exits soon, which is no error. It returns
// the cause of the context's end, or for a bad exit status an *Error with the program's Stderr.
func (c *Child) End() error {
	_ = c.Stdin.Close() // the adapter may have done so
	go func() { _, _ = io.Copy(io.Discard, c.output) }()
	defer c.turn.Watchdog.Hold()()
	defer time.AfterFunc(exitGrace, func() { c.kill(errLingered) }).Stop()
	return c.Wait()
}

// Wait is End for a program that shows by exiting that it has finished.
func (c *Child) Wait() error {
	defer c.release()
	err := c.process.Wait()
	if errors.Is(err, errLingered) {
		c.turn.Host.Note(c.turn.Command[0] + " had finished but did not exit, and was ended.")
		return nil
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return &Error{Message: strings.TrimSpace(fmt.Sprintf("it ended with %v\n%s", exit, c.Stderr()))}
	}
	return err
}

func (c *Child) release() {
	c.kill(nil)
	_, _ = c.Stdin.Close(), c.output.Close()
}
