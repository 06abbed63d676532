package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// maxPipeBytes is the most that a pipe holds.
const maxPipeBytes = 1 << 20

// Pour copies from a pipe until it ends. If its read deadline passes first, what it holds is
// still copied: on a busy machine, a command's last output can wait there for any length of time.
func Pour(to io.Writer, pipe *os.File) error {
	if _, err := io.Copy(to, struct{ io.Reader }{pipe}); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	rest, size := make([]byte, maxPipeBytes), 0
	if err := raw.Control(func(fd uintptr) {
		for n := 1; n > 0; size += max(n, 0) {
			n, _ = syscall.Read(int(fd), rest[size:]) // it does not block, and fails when there is no more
		}
	}); err != nil {
		return err
	}
	_, err = to.Write(rest[:size])
	return err
}

// outputs carries a command's output to writers that are not files. Package exec would drop what it has not read in time.
type outputs struct {
	ours, theirs []*os.File
	pouring      errgroup.Group
}

func (o *outputs) attach(cmd *exec.Cmd) (err error) {
	shared := cmd.Stderr == cmd.Stdout // one pipe keeps the order of what goes to one writer
	if cmd.Stdout, err = o.pipeTo(cmd.Stdout); shared {
		cmd.Stderr = cmd.Stdout
	} else if err == nil {
		cmd.Stderr, err = o.pipeTo(cmd.Stderr)
	}
	return err
}

func (o *outputs) pipeTo(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.ours, o.theirs = append(o.ours, ours), append(o.theirs, theirs)
	o.pouring.Go(func() error {
		defer func() { _ = ours.Close() }() // if to refuses, the command gets a broken pipe
		return Pour(to, ours)
	})
	return theirs, nil
}

// startWithOutputs starts cmd. wait returns once it has exited, and all that it wrote has been passed on.
func startWithOutputs(cmd *exec.Cmd) (wait func() error, err error) {
	var o outputs
	if err = o.attach(cmd); err == nil {
		err = start(cmd)
	}
	for _, theirs := range o.theirs {
		_ = theirs.Close() // the command has its own
	}
	return func() error {
		exit := classify(cmd.Wait())
		for _, ours := range o.ours {
			_ = ours.SetReadDeadline(time.Now().Add(outputGrace)) // it may have ended already
		}
		if err := o.pouring.Wait(); exit == nil {
			return err
		}
		return exit
	}, err
}
