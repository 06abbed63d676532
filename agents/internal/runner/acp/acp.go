// Package acp drives any agent that speaks version 1 of the Agent Client Protocol.
package acp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
)

// Runner is the adapter. Its zero value starts the user's command as it is.
type Runner struct {
	// launch returns the arguments and variables with which a known program speaks ACP and asks about its calls.
	launch  func(runner.Turn) (args, env []string, err error)
	borrows []string
	// hint tells the model of Coppice's tools, and login tells the user how to log in.
	hint, login string
	// asksEarly says that it may ask about a call before it tells of the call's input.
	asksEarly bool
	// lingers says that the end of its input does not end it.
	lingers bool
}

// Traits implements runner.Runner.
func (r Runner) Traits() runner.Traits {
	return runner.Traits{Resumes: true, Tools: true, Borrows: r.borrows}
}

// Run implements runner.Runner.
func (r Runner) Run(ctx context.Context, t runner.Turn) (err error) {
	// opencode would go on writing to the old folder, which may be another agent's by now.
	if t.Conversation != "" && t.LastFolder != t.Workspace.Dir() {
		return &runner.Error{Fault: runner.Forgotten, Message: "its conversation belongs to another folder"}
	}
	var args, env []string
	if r.launch != nil {
		if args, env, err = r.launch(t); err != nil {
			return err
		}
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	child, err := t.Start(ctx, args, env...)
	if err != nil {
		return err
	}
	s := &session{Turn: t, program: r, abort: abort, calls: map[acp.ToolCallId]*call{}}
	defer s.flush()
	return rpc.Talk(ctx, child, s, func(conn rpc.Conn) error {
		if r.lingers {
			defer abort(nil)
		}
		err := s.open(ctx, conn)
		if err == nil {
			err = s.converse(ctx, conn)
		}
		if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
			return r.classify(refusal)
		}
		return err
	})
}

// session is one life of the program.
type session struct {
	runner.Turn
	program Runner
	abort   context.CancelCauseFunc
	id      acp.SessionId
	// model is the one that the program says it uses.
	model string

	mu sync.Mutex
	// prompted is false while the program replays an old conversation.
	prompted bool
	// text is the message that is coming in.
	text  strings.Builder
	calls map[acp.ToolCallId]*call
	// rounds counts the times that all calls had returned, each of which leads to a reply.
	rounds int
	// refusals are those since the model last said or called anything.
	refusals []string
	// cost is the whole conversation's, if the program says.
	cost float64
}

// converse prompts the agent. Some end their turn at a refusal, and none learns its reason, so that is a prompt too.
func (s *session) converse(ctx context.Context, conn rpc.Conn) error {
	prompt := s.Prompt
	if s.Conversation == "" {
		prompt = strings.TrimSpace(s.Instructions + "\n\n" + s.program.hint + "\n\n" + prompt)
	}
	for prompt != "" {
		s.mu.Lock()
		s.prompted = true
		s.mu.Unlock()
		answer, err := rpc.Call[acp.PromptResponse](ctx, conn, acp.AgentMethodSessionPrompt,
			acp.PromptRequest{SessionId: s.id, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
		if err != nil {
			return err
		}
		prompt = s.answered(answer)
		if answer.StopReason == acp.StopReasonMaxTurnRequests {
			return &runner.Error{Fault: runner.OutOfTurns, Message: "it reached its own limit of turns"}
		}
		if answer.StopReason != acp.StopReasonEndTurn && prompt == "" {
			return &runner.Error{Message: fmt.Sprintf("it stopped with the reason %q", answer.StopReason)}
		}
	}
	return nil
}

// answered reports the end of a prompt, and returns the next.
func (s *session) answered(answer acp.PromptResponse) string {
	defer s.flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	if u := answer.Usage; u != nil {
		s.Host.Used(s.model, chat.Usage{
			InputTokens: u.InputTokens, OutputTokens: u.OutputTokens + orZero(u.ThoughtTokens),
			CacheReadTokens: orZero(u.CachedReadTokens), CacheWriteTokens: orZero(u.CachedWriteTokens),
		})
	}
	next := strings.Join(s.refusals, "\n\n")
	s.refusals = nil
	return next
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
