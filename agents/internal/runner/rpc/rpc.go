// Package rpc speaks JSON-RPC with a runner's program, one message a line.
package rpc

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
)

// ErrGone is returned when the program stops talking before it has answered.
var ErrGone = errors.New("it exited without an answer")

// Handler takes what a program sends unasked.
type Handler interface {
	// Notified is called in order, and before anything later is read. It must not call the program.
	Notified(method string, params json.RawMessage)
	// Asked is called on a goroutine of its own. Its result is sent as JSON.
	Asked(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError)
}

// Conn is a connection to a program.
type Conn struct{ *acp.Connection }

// Talk runs talk on a connection to child, and then ends the child. When it
// returns, h is no longer in use. If the program left early, the error says how.
func Talk(ctx context.Context, child *runner.Child, h Handler, talk func(Conn) error) error {
	var answering sync.RWMutex
	asked := func(open context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
		answering.RLock()
		defer answering.RUnlock()
		if open.Err() != nil {
			return nil, acp.NewRequestCancelled(nil)
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(open, cancel)()
		return h.Asked(ctx, method, params)
	}
	conn := Conn{acp.NewConnection(asked, deaf{child.Stdin}, &sieve{lines: child.Lines(), handler: h})}
	conn.SetLogger(slog.New(slog.DiscardHandler))
	err := talk(conn)
	exit := child.End()
	<-conn.Done()
	answering.Lock()
	defer answering.Unlock()
	if errors.Is(err, ErrGone) {
		return cmp.Or[error](context.Cause(ctx), exit, &runner.Error{Message: cmp.Or(child.Stderr(), err.Error())})
	}
	return err
}

// Call returns the program's answer, its *acp.RequestError, ErrGone, or the cause of the context's end.
func Call[Result, Params any](ctx context.Context, c Conn, method string, params Params) (Result, error) {
	result, err := acp.SendRequest[Result](c.Connection, ctx, method, params)
	if err == nil {
		return result, nil
	}
	select {
	case <-c.Done():
		err = ErrGone
	default:
	}
	return result, cmp.Or(context.Cause(ctx), err)
}

// Decode reads what it can. Programs add to their messages, and one odd field should not cost the rest.
func Decode[T any](data json.RawMessage) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

// deaf hides a broken pipe, so that a program that has left is known in one way: by the end of its output.
type deaf struct{ io.Writer }

func (d deaf) Write(p []byte) (int, error) {
	_, _ = d.Writer.Write(p)
	return len(p), nil
}

// sieve hands notifications straight to the handler, and lets requests and answers through.
// The SDK would queue them, and hang up when storing them fell 1,024 behind.
type sieve struct {
	lines   *bufio.Scanner
	handler Handler
	rest    []byte
}

func (s *sieve) Read(p []byte) (int, error) {
	for len(s.rest) == 0 {
		if !s.lines.Scan() {
			return 0, cmp.Or(s.lines.Err(), io.EOF)
		}
		message := Decode[struct {
			ID, Params json.RawMessage
			Method     string
		}](s.lines.Bytes())
		if message.ID != nil || message.Method == "$/cancel_request" {
			s.rest = append([]byte(s.lines.Text()), '\n')
		} else if message.Method != "" {
			s.handler.Notified(message.Method, message.Params)
		}
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}
