package acp

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
)

// detailWait bounds the wait for the path of a call that was asked about without one.
const detailWait = 10 * time.Second

// Asked implements rpc.Handler.
func (s *session) Asked(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var request acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	// An answer for always would keep later calls from the rules, so it is never given.
	answer := acp.PermissionOptionKindAllowOnce
	if refusal := s.permit(ctx, s.callsOf(ctx, request.ToolCall)); refusal != nil {
		answer = acp.PermissionOptionKindRejectOnce
		s.mu.Lock()
		s.refusals = append(s.refusals, "Coppice: your last call was "+refusal.Error())
		s.mu.Unlock()
	}
	for _, option := range request.Options {
		if option.Kind == answer {
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

func (s *session) callsOf(ctx context.Context, u acp.ToolCallUpdate) []runner.Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.update(u)
	if s.program.asksEarly && c.kind == acp.ToolKindRead && len(c.paths) == 0 {
		s.mu.Unlock()
		select {
		case <-c.running:
		case <-time.After(detailWait):
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	s.announce(c)
	return c.asCalls()
}

func (s *session) permit(ctx context.Context, calls []runner.Call) error {
	for _, call := range calls {
		if strings.HasPrefix(call.Name, ownPrefix) { // judged when it arrives
			continue
		}
		if refusal := s.Host.Permit(ctx, call); refusal != nil {
			return refusal
		}
	}
	return nil
}
