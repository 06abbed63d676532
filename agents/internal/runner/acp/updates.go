package acp

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
)

// Notified implements rpc.Handler.
func (s *session) Notified(method string, params json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if method != acp.ClientMethodSessionUpdate || !s.prompted {
		return
	}
	switch u := rpc.Decode[acp.SessionNotification](params).Update; {
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		s.text.WriteString(u.AgentMessageChunk.Content.Text.Text)
		s.refusals = nil // it has gone on by itself
	case u.ToolCall != nil, u.ToolCallUpdate != nil: // the first has the fields of the second
		s.progress(s.update(rpc.Decode[struct{ Update acp.ToolCallUpdate }](params).Update))
	case u.UsageUpdate != nil && u.UsageUpdate.Cost != nil && u.UsageUpdate.Cost.Currency == "USD":
		s.cost = u.UsageUpdate.Cost.Amount
	}
}

// update adds to what is known of a call.
func (s *session) update(u acp.ToolCallUpdate) *call {
	c, known := s.calls[u.ToolCallId]
	if !known {
		s.say()
		if s.MaxTurns > 0 && s.rounds >= s.MaxTurns {
			s.abort(&runner.Error{Fault: runner.OutOfTurns, Message: fmt.Sprintf("it used its %d turns", s.MaxTurns)})
		}
		c, s.refusals = &call{id: u.ToolCallId, running: make(chan struct{})}, nil
		s.calls[u.ToolCallId] = c
	}
	c.merge(u, s.Workspace.Dir())
	return c
}

// progress reports a call once it runs and has said what it is about, and again when it has ended.
func (s *session) progress(c *call) {
	_, aboutFiles := fileTools[c.kind]
	if c.status == "" || c.status == acp.ToolCallStatusInProgress && aboutFiles && len(c.paths) == 0 {
		return
	}
	s.announce(c)
	if c.status == acp.ToolCallStatusInProgress || c.returned {
		return
	}
	c.returned = true
	s.Host.Returned(string(c.id), c.output, c.status == acp.ToolCallStatusFailed)
	c.input, c.output = nil, ""
	for _, other := range s.calls {
		if !other.returned {
			return
		}
	}
	s.rounds++
}

func (s *session) announce(c *call) {
	if !c.announced {
		c.announced = true
		s.Host.Called(c.asCalls()[0])
	}
}

// say reports the message that has come in so far.
func (s *session) say() {
	if text := strings.TrimSpace(s.text.String()); text != "" {
		s.Host.Said(text)
	}
	s.text.Reset()
}

// flush comes after the tokens are reported, since their price would be added to a cost that holds it already.
func (s *session) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.say()
	s.Host.Cost(s.cost)
}
