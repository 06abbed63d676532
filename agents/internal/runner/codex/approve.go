package codex

import (
	"context"
	"encoding/json"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
)

// question holds the fields of every request that matters here.
type question struct {
	ItemID, ApprovalID, Command, ServerName string
	Meta                                    struct {
		Kind string `json:"codex_approval_kind"`
	} `json:"_meta"`
}

// Asked implements rpc.Handler. Codex takes an error for a refusal, so what is not known here is refused.
func (s *session) Asked(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	q := rpc.Decode[question](params)
	switch method {
	case "item/fileChange/requestApproval":
		return map[string]string{"decision": s.decide(ctx, s.callsOf(func(it item) bool { return it.ID == q.ItemID }))}, nil
	case "item/commandExecution/requestApproval": // where an administrator keeps the shell on
		var calls []runner.Call
		if q.Command != "" {
			calls = append(calls, runner.NewCall(q.ItemID+q.ApprovalID, "Bash", map[string]string{"command": q.Command}))
		}
		return map[string]string{"decision": s.decide(ctx, calls)}, nil
	case "mcpServer/elicitation/request": // it names no item, so all of that server's must pass
		calls := s.callsOf(func(it item) bool { return q.Meta.Kind == "mcp_tool_call" && it.Server == q.ServerName })
		return map[string]string{"action": s.decide(ctx, calls)}, nil
	}
	return nil, acp.NewMethodNotFound(method)
}

func (s *session) callsOf(meant func(item) bool) (calls []runner.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, it := range s.items {
		if meant(it) {
			calls = append(calls, it.calls()...)
		}
	}
	return calls
}

// decide accepts once, and only if there are calls and Coppice permits them all.
func (s *session) decide(ctx context.Context, calls []runner.Call) string {
	if len(calls) == 0 {
		return "decline"
	}
	for _, call := range calls {
		if refusal := s.Host.Permit(ctx, call); refusal != nil {
			s.steer(ctx, "Coppice: your last call was "+refusal.Error()) // the decision has no room for a reason
			return "decline"
		}
	}
	return "accept"
}
