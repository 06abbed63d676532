package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"coppice/agents/internal/runner"
)

const (
	initializing = "initialize"
	beforeCall   = "PreToolUse"
	afterCalls   = "PostToolBatch"
	// hookSeconds is three weeks, near the most that a timer of JavaScript's can hold.
	hookSeconds = 21 * 24 * 60 * 60
)

// input is a line to Claude Code.
type input struct {
	Type      string    `json:"type"`
	RequestID string    `json:"request_id,omitempty"`
	Request   *setup    `json:"request,omitempty"`
	Response  *response `json:"response,omitempty"`
	Message   *prompt   `json:"message,omitempty"`
	// Composed keeps an @path in a prompt or in mail from being read unasked.
	Composed bool `json:"client_composed,omitempty"`
}

type prompt struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type setup struct {
	Subtype      string               `json:"subtype"`
	Instructions string               `json:"appendSystemPrompt"`
	Hooks        map[string][]matcher `json:"hooks"`
	Aliases      map[string]string    `json:"toolAliases"`
}

type matcher struct {
	IDs       []string `json:"hookCallbackIds"`
	Timeout   int      `json:"timeout"`
	OnFailure string   `json:"onFailure,omitempty"`
}

// request is a question of Claude Code's.
type request struct {
	Subtype string `json:"subtype"`
	Hook    string `json:"callback_id"`
	CallID  string `json:"tool_use_id"`
	Tool    string `json:"tool_name"`
	// Input is the call's, or for a hook holds the call.
	Input json.RawMessage `json:"input"`
}

type response struct {
	Subtype   string  `json:"subtype"`
	RequestID string  `json:"request_id"`
	Answer    *answer `json:"response,omitempty"`
	Error     string  `json:"error,omitempty"`
}

type answer struct {
	Behavior string          `json:"behavior,omitempty"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Message  string          `json:"message,omitempty"`
	Hook     *hookOutput     `json:"hookSpecificOutput,omitempty"`
}

type hookOutput struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
}

func (s *session) send(line input) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.input.Encode(line) // a process that has gone shows in its output
}

// initialize has every call shown to a hook, since only some would ask. A model that calls a tool by its usual name gets Coppice's.
func (s *session) initialize() {
	aliases := map[string]string{}
	for _, name := range s.Tools.Names {
		aliases[name] = served + name
	}
	s.send(input{Type: "control_request", RequestID: initializing, Request: &setup{
		Subtype: initializing, Instructions: s.Instructions, Aliases: aliases,
		Hooks: map[string][]matcher{
			beforeCall: {{IDs: []string{beforeCall}, Timeout: hookSeconds, OnFailure: "block"}},
			afterCalls: {{IDs: []string{afterCalls}, Timeout: hookSeconds}},
		},
	}})
}

func (s *session) sendPrompt() {
	s.send(input{Type: "user", Message: &prompt{Role: "user", Content: s.Prompt}, Composed: true})
}

func (s *session) respond(ctx context.Context, id string, r request) {
	reply := &response{Subtype: "success", RequestID: id, Answer: &answer{}}
	switch {
	case r.Subtype == "can_use_tool":
		reply.Answer = &answer{Behavior: "allow", Input: r.Input}
		if err := s.permit(ctx, runner.Call{ID: r.CallID, Name: r.Tool, Input: r.Input}); err != nil {
			reply.Answer = &answer{Behavior: "deny", Message: err.Error()}
		}
	case r.Hook == beforeCall:
		var call struct {
			ID    string          `json:"tool_use_id"`
			Name  string          `json:"tool_name"`
			Input json.RawMessage `json:"tool_input"`
		}
		_ = json.Unmarshal(r.Input, &call) // a call with no name is not allowed unasked
		reply.Answer.Hook = &hookOutput{Event: beforeCall, Decision: "allow"}
		if err := s.permit(ctx, runner.Call{ID: cmp.Or(call.ID, r.CallID), Name: call.Name, Input: call.Input}); err != nil {
			reply.Answer.Hook = &hookOutput{Event: beforeCall, Decision: "deny", Reason: err.Error()}
		}
	case r.Hook == afterCalls:
		if mail := s.Host.Mail(ctx); mail != "" {
			reply.Answer.Hook = &hookOutput{Event: afterCalls, Context: mail}
		}
	default:
		reply = &response{Subtype: "error", RequestID: id, Error: "Coppice does not answer " + r.Subtype}
	}
	s.send(input{Type: "control_response", Response: reply})
}

// permit leaves Coppice's own tools to be judged when they are called.
func (s *session) permit(ctx context.Context, call runner.Call) error {
	if strings.HasPrefix(call.Name, served) {
		return nil
	}
	return s.Host.Permit(ctx, call)
}
