package sandbox

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"coppice/internal/proc"
)

// outputGrace bounds the wait for pipes that a background process holds open.
const outputGrace = time.Second

// streams turns a command's readers and writers into descriptors.
type streams struct {
	// theirs is stdin, stdout and stderr. Of those, lent are ours to close.
	theirs, lent []*os.File
	input        *os.File
	outputs      []*os.File
	copying      sync.WaitGroup
}

func openStreams(c proc.Command) (*streams, error) {
	s := &streams{}
	stdin, inErr := s.reader(c.Stdin)
	stdout, outErr := s.writer(c.Stdout)
	stderr, errErr := stdout, error(nil)
	if c.Stderr != c.Stdout { // one pipe keeps the order of what goes to one writer
		stderr, errErr = s.writer(c.Stderr)
	}
	s.theirs = []*os.File{stdin, stdout, stderr}
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		s.handedOver()
		s.drain()
		return nil, err
	}
	return s, nil
}

// reader always makes a pipe: through /proc, a command could open a file again for writing.
func (s *streams) reader(from io.Reader) (theirs *os.File, err error) {
	if from == nil {
		theirs, err = os.Open(os.DevNull)
	} else {
		theirs, s.input, err = os.Pipe()
	}
	s.lent = append(s.lent, theirs)
	return theirs, err
}

func (s *streams) writer(to io.Writer) (*os.File, error) {
	if file, ok := to.(*os.File); ok {
		return file, nil
	} else if to == nil {
		to = io.Discard
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.lent, s.outputs = append(s.lent, theirs), append(s.outputs, ours)
	s.copying.Go(func() {
		_ = proc.Pour(to, ours) // if to refuses, the command gets a broken pipe
		closeAll(ours)
	})
	return theirs, nil
}

func (s *streams) handedOver() { closeAll(s.lent...) }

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
	for _, output := range s.outputs {
		_ = output.SetReadDeadline(time.Now().Add(outputGrace))
	}
	s.copying.Wait()
}
