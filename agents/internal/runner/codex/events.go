package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
)

// event holds the fields of every notification that matters here.
type event struct {
	ThreadID   string
	Item       item
	Turn       turn
	TokenUsage struct{ Total, Last tokens }
	RateLimits rateLimits
	Error      turnError
	WillRetry  bool
}

type tokens struct{ InputTokens, CachedInputTokens, CacheWriteInputTokens, OutputTokens int64 }

// item holds the fields of every kind of step in a turn.
type item struct {
	Type, ID, Status, Text    string
	Command, AggregatedOutput string
	Path                      string
	Changes                   []struct {
		Path string
		Kind struct {
			Type     string
			MovePath string `json:"move_path"`
		}
	}
	Server, Tool string
	Arguments    json.RawMessage
	Result       struct{ Content []struct{ Text string } }
	Error        struct{ Message string }
}

// calls returns an item in the terms of Coppice's tools. A patch is one call for each file.
func (it item) calls() (calls []runner.Call) {
	switch it.Type {
	case "commandExecution":
		return []runner.Call{runner.NewCall(it.ID, "Bash", map[string]string{"command": it.Command})}
	case "imageView":
		return []runner.Call{runner.NewCall(it.ID, "Read", map[string]string{"file_path": it.Path})}
	case "mcpToolCall":
		call := runner.Call{ID: it.ID, Name: "mcp__" + it.Server + "__" + it.Tool, Input: it.Arguments}
		if !strings.HasPrefix(string(call.Input), "{") {
			call.Input = json.RawMessage("{}")
		}
		return []runner.Call{call}
	}
	add := func(tool, path string) {
		calls = append(calls, runner.NewCall(fmt.Sprintf("%s-%d", it.ID, len(calls)), tool, map[string]string{"file_path": path}))
	}
	for _, change := range it.Changes {
		if change.Kind.Type == "add" {
			add("Write", change.Path)
		} else {
			add("Edit", change.Path)
		}
		if change.Kind.MovePath != "" {
			add("Write", change.Kind.MovePath)
		}
	}
	return calls
}

func (it item) output() string {
	var texts []string
	for _, part := range it.Result.Content {
		texts = append(texts, part.Text)
	}
	return cmp.Or(it.Error.Message, it.AggregatedOutput, strings.Join(texts, "\n"), it.Status)
}

// Notified implements rpc.Handler.
func (s *session) Notified(method string, params json.RawMessage) {
	e := rpc.Decode[event](params)
	s.mu.Lock()
	defer s.mu.Unlock()
	own := e.ThreadID == s.thread
	switch {
	case method == "item/started":
		s.began(e.Item)
	case method == "item/completed" && e.Item.Type == "agentMessage" && own:
		s.Host.Said(e.Item.Text)
	case method == "item/completed":
		s.completed(e.Item)
	case method == "thread/tokenUsage/updated":
		s.used(e)
	case method == "account/rateLimits/updated":
		s.limits = e.RateLimits
	case method == "error" && e.WillRetry:
		s.Host.Note("Codex tries again: " + e.Error.Message)
	case method == "turn/started" && own:
		s.turnID = e.Turn.ID
	case method == "turn/completed" && own:
		s.turnID = ""
		select {
		case s.ended <- e.Turn:
		default: // only the first is waited for
		}
	}
}

func (s *session) began(it item) {
	calls := it.calls()
	if s.MaxTurns > 0 && s.replies >= s.MaxTurns && len(calls) > 0 {
		s.abort(&runner.Error{Fault: runner.OutOfTurns, Message: fmt.Sprintf("it used its %d turns", s.MaxTurns)})
		return
	}
	for _, call := range calls {
		s.items[it.ID] = it
		s.Host.Called(call)
	}
}

func (s *session) completed(it item) {
	for _, call := range s.items[it.ID].calls() {
		s.Host.Returned(call.ID, it.output(), it.Status == "failed" || it.Status == "declined")
	}
	delete(s.items, it.ID)
}

// used counts a reply. Codex also repeats the last one's usage, as when it resumes.
func (s *session) used(e event) {
	repeated := s.turnID == "" || s.totals[e.ThreadID] == e.TokenUsage.Total
	if s.totals[e.ThreadID] = e.TokenUsage.Total; repeated {
		return
	}
	s.replies++
	last := e.TokenUsage.Last
	s.Host.Used(s.model, chat.Usage{
		InputTokens: max(0, last.InputTokens-last.CachedInputTokens-last.CacheWriteInputTokens), OutputTokens: last.OutputTokens,
		CacheReadTokens: last.CachedInputTokens, CacheWriteTokens: last.CacheWriteInputTokens,
	})
}
