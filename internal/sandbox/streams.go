package sandbox

import (
	"cmp"
	"errors"
	"io"
	"os"

	"coppice/internal/proc"
)

// streams turns a command's readers and writers into descriptors.
type streams struct {
	theirs  []*os.File // stdin, stdout and stderr
	input   *os.File
	outputs proc.Outputs
}

// openStreams always makes a pipe for the input: through /proc, a command could open a file again for writing.
func openStreams(c proc.Command) (s *streams, err error) {
	s = &streams{theirs: make([]*os.File, 3)}
	if c.Stdin == nil {
		s.theirs[0], err = os.Open(os.DevNull)
	} else {
		s.theirs[0], s.input, err = os.Pipe()
	}
	stdout, stderr, outErr := s.outputs.Attach(cmp.Or(c.Stdout, io.Discard), cmp.Or(c.Stderr, io.Discard))
	if err := errors.Join(err, outErr); err != nil {
		s.handedOver()
		s.drain()
		return nil, err
	}
	s.theirs[1], s.theirs[2] = stdout.(*os.File), stderr.(*os.File)
	return s, nil
}

func (s *streams) handedOver() {
	closeAll(s.theirs[0])
	s.outputs.HandedOver()
}

// feed starts to read from, which must wait until the command is sure to run.
func (s *streams) feed(from io.Reader) {
	if from != nil {
		go func() {
			_, _ = io.Copy(s.input, from) // a command need not read it all
			closeAll(s.input)
		}()
	}
}

// drain returns when no more will be written to the command's writers.
func (s *streams) drain() {
	closeAll(s.input)
	_ = s.outputs.Drain() // if a writer refused, the command got a broken pipe
}
