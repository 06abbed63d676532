package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"coppice/internal/proc"
)

// errGone says that the sandbox died before it accepted a command, which therefore never ran.
var errGone = errors.New("the sandbox has ended")

// call is one command, seen from outside.
type call struct {
	in      *instance
	program string
	conn    *net.UnixConn
	replies *gob.Decoder
}

func (in *instance) start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	streams, err := openStreams(c)
	if err != nil {
		return nil, err
	}
	env := proc.Without(slices.Concat(withoutSecrets(c.Env), in.env), c.Unset...)
	command, err := in.send(request{Args: c.Args, Dir: c.Dir, Env: env}, streams.theirs)
	streams.handedOver()
	if err != nil {
		streams.drain()
		return nil, err
	}
	if started := command.next(); started.Problem != "" {
		streams.drain()
		return nil, errors.Join(command.outcome(started), command.conn.Close())
	}
	streams.feed(c.Stdin)
	return proc.Watch(in.process.PID(), func() error {
		defer streams.drain()
		return command.wait(ctx, c.Timeout)
	}), nil
}

// send returns when the server has accepted r.
func (in *instance) send(r request, streams []*os.File) (*call, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	c := &call{in: in, program: r.Args[0], conn: conn, replies: gob.NewDecoder(io.LimitReader(conn, 1<<20))}
	_ = conn.SetDeadline(time.Now().Add(patience))
	err = sendFiles(in.control, append([]*os.File{theirs}, streams...)...)
	closeAll(theirs)
	if err != nil || gob.NewEncoder(conn).Encode(r) != nil || c.replies.Decode(&reply{}) != nil {
		in.stop()
		return nil, errors.Join(errGone, conn.Close())
	}
	return c, nil
}

// next reads a reply. Without one the sandbox is ended, and the command with it.
func (c *call) next() (r reply) {
	if c.replies.Decode(&r) != nil {
		c.in.stop()
		return reply{Code: 128 + int(syscall.SIGKILL)}
	}
	return r
}

func (c *call) outcome(r reply) error {
	switch {
	case r.NotFound:
		return fmt.Errorf("%s: %w", c.program, proc.ErrNotFound)
	case r.Problem != "":
		return errors.New(r.Problem)
	case r.Code != 0:
		return &proc.ExitError{Code: r.Code}
	}
	return nil
}

func (c *call) wait(ctx context.Context, timeout time.Duration) error {
	defer func() { _ = c.conn.Close() }()
	_ = c.conn.SetDeadline(time.Time{})
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, proc.ErrTimeout)
		defer cancel()
	}
	spare := context.AfterFunc(ctx, func() {
		_ = c.conn.CloseWrite()
		_ = c.conn.SetDeadline(time.Now().Add(patience))
	})
	ended := c.next()
	if !spare() {
		return context.Cause(ctx)
	}
	return c.outcome(ended)
}
