package proc

import (
	"cmp"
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

// pour copies from a pipe until it ends. If its read deadline passes first, what it holds is
// still copied: on a busy machine, a command's last output can wait there for any length of time.
func pour(to io.Writer, pipe *os.File) error {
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

// Outputs carries a command's output to writers that are not files. Package exec would drop what it has not read in time.
type Outputs struct {
	ours, theirs []*os.File
	pouring      errgroup.Group
}

// Attach returns the files to give the command in place of its writers. A nil writer stays nil.
func (o *Outputs) Attach(stdout, stderr io.Writer) (outFile, errFile io.Writer, err error) {
	if outFile, err = o.pipeTo(stdout); stderr == stdout || err != nil { // one pipe keeps the order of what goes to one writer
		return outFile, outFile, err
	}
	errFile, err = o.pipeTo(stderr)
	return outFile, errFile, err
}

// HandedOver closes our copies of the command's files, once it has its own or will not start.
func (o *Outputs) HandedOver() {
	for _, theirs := range o.theirs {
		_ = theirs.Close() // a pipe has nothing to flush
	}
}

// Drain is for a command that has ended. It returns when no more will be written to its writers.
func (o *Outputs) Drain() error {
	for _, ours := range o.ours {
		_ = ours.SetReadDeadline(time.Now().Add(outputGrace)) // it may have ended already
	}
	return o.pouring.Wait()
}

func (o *Outputs) pipeTo(to io.Writer) (io.Writer, error) {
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
		return pour(to, ours)
	})
	return theirs, nil
}

// startWithOutputs starts cmd. wait returns once it has exited, and all that it wrote has been passed on.
func startWithOutputs(cmd *exec.Cmd) (wait func() error, err error) {
	var o Outputs
	defer o.HandedOver()
	if cmd.Stdout, cmd.Stderr, err = o.Attach(cmd.Stdout, cmd.Stderr); err == nil {
		err = start(cmd)
	}
	return func() error { return cmp.Or(classify(cmd.Wait()), o.Drain()) }, err
}
