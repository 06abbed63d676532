// Package codex drives OpenAI's Codex through `codex app-server`. Unlike the stream
// of `codex exec`, that one asks before an edit, takes text during a turn, and types its errors.
package codex

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
)

// Runner is the adapter.
type Runner struct{}

// Traits borrows the shell, because Codex runs a command that was approved outside its sandbox if it fails inside.
func (Runner) Traits() runner.Traits {
	return runner.Traits{Resumes: true, Tools: true, Borrows: []string{"Bash", "Monitor", "Read", "Glob", "Grep", "WebFetch", "WebSearch"}}
}

// Run implements runner.Runner.
func (Runner) Run(ctx context.Context, t runner.Turn) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	child, err := t.Start(ctx, []string{"app-server"})
	if err != nil {
		return err
	}
	s := &session{Turn: t, abort: abort, ended: make(chan turn, 1), items: map[string]item{}, totals: map[string]tokens{}}
	return rpc.Talk(ctx, child, s, func(conn rpc.Conn) error {
		if err := s.open(ctx, conn); err != nil {
			return err
		}
		return s.converse(ctx, conn)
	})
}

// session is one life of the program.
type session struct {
	runner.Turn
	abort context.CancelCauseFunc
	ended chan turn

	mu                    sync.Mutex
	conn                  rpc.Conn
	thread, turnID, model string
	// items are the calls under way.
	items map[string]item
	// totals is the usage that each thread last reported.
	totals  map[string]tokens
	replies int
	limits  rateLimits
}

func (s *session) open(ctx context.Context, conn rpc.Conn) error {
	hello := map[string]acp.Implementation{"clientInfo": {Name: "coppice", Version: "1"}}
	if _, err := rpc.Call[json.RawMessage](ctx, conn, "initialize", hello); err != nil {
		return refused(err)
	}
	if err := conn.SendNotification(ctx, "initialized", nil); err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	login, err := rpc.Call[struct {
		Account            *struct{}
		RequiresOpenaiAuth bool
	}](ctx, conn, "account/read", struct{}{})
	if err == nil && login.RequiresOpenaiAuth && login.Account == nil {
		return loggedOut("nobody is logged in")
	}

	method := "thread/start"
	if s.Conversation != "" {
		method = "thread/resume"
	}
	opened, err := rpc.Call[struct {
		Thread struct{ ID string }
		Model  string
	}](ctx, conn, method, threadOf(s.Turn))
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok && s.Conversation != "" && refusal.Code == invalidRequest {
		return &runner.Error{Fault: runner.Forgotten, Message: refusal.Message}
	} else if err != nil {
		return refused(err)
	}
	s.mu.Lock()
	s.conn, s.thread, s.model = conn, opened.Thread.ID, opened.Model
	s.mu.Unlock()
	s.Host.Began(opened.Thread.ID)
	return nil
}

type input struct {
	ThreadID string             `json:"threadId"`
	TurnID   string             `json:"expectedTurnId,omitempty"`
	Input    []acp.ContentBlock `json:"input"`
}

func (s *session) converse(ctx context.Context, conn rpc.Conn) error {
	if _, err := rpc.Call[json.RawMessage](ctx, conn, "turn/start", input{ThreadID: s.thread, Input: []acp.ContentBlock{acp.TextBlock(s.Prompt)}}); err != nil {
		return refused(err)
	}
	select {
	case end := <-s.ended:
		return s.outcome(end)
	case <-conn.Done():
		return rpc.ErrGone
	}
}

// steer adds text to the turn under way.
func (s *session) steer(ctx context.Context, text string) {
	s.mu.Lock()
	conn, more := s.conn, input{ThreadID: s.thread, TurnID: s.turnID, Input: []acp.ContentBlock{acp.TextBlock(text)}}
	s.mu.Unlock()
	if more.TurnID != "" {
		_, _ = rpc.Call[json.RawMessage](ctx, conn, "turn/steer", more) // the turn may just have ended
	}
}
