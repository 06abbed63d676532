package claudecode

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/runner"
)

var errNoResult = &runner.Error{Message: "it ended without a result"}

// output is a line from Claude Code, of any type.
type output struct {
	Type      string   `json:"type"`
	Subtype   string   `json:"subtype"`
	Session   string   `json:"session_id"`
	RequestID string   `json:"request_id"`
	Request   request  `json:"request"`
	Response  response `json:"response"`
	Message   message  `json:"message"`
	Event     struct {
		Type    string  `json:"type"`
		Message message `json:"message"`
		Usage   usage   `json:"usage"`
	} `json:"event"`
	Servers []struct{ Name, Status string } `json:"mcp_servers"`

	// Error is a word, such as rate_limit.
	Error string `json:"error"`
	Limit struct {
		Status string  `json:"status"`
		Reset  float64 `json:"resetsAt"`
	} `json:"rate_limit_info"`
	UsageLimit struct {
		Reset float64 `json:"resets_at"`
	} `json:"usage_limit"`

	Failed bool     `json:"is_error"`
	Result string   `json:"result"`
	Errors []string `json:"errors"`
	Cost   float64  `json:"total_cost_usd"`
}

type message struct {
	Model   string  `json:"model"`
	Usage   usage   `json:"usage"`
	Content content `json:"content"`
}

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	CallID  string          `json:"tool_use_id"`
	Content content         `json:"content"`
	Failed  bool            `json:"is_error"`
}

// content is written as a text or as blocks.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
	} else {
		_ = json.Unmarshal(data, (*[]block)(c)) // an error would end the decoding of the whole line
	}
	return nil
}

func (c content) text() string {
	texts := make([]string, len(c))
	for i, b := range c {
		texts[i] = cmp.Or(b.Text, "["+b.Type+"]")
	}
	return strings.Join(texts, "\n")
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// meter holds the usage of the reply under way, which is final only at its end.
type meter struct {
	model string
	chat.Usage
}

func (m *meter) raise(u usage) {
	m.InputTokens, m.OutputTokens = max(m.InputTokens, u.Input), max(m.OutputTokens, u.Output)
	m.CacheReadTokens, m.CacheWriteTokens = max(m.CacheReadTokens, u.CacheRead), max(m.CacheWriteTokens, u.CacheWrite)
}

func (s *session) charge() {
	s.Host.Used(s.meter.model, s.meter.Usage)
	s.meter = meter{}
}

// follow reports the stream up to its result.
func (s *session) follow(ctx context.Context, lines *bufio.Scanner) error {
	defer s.charge()
	s.asked = map[string]context.CancelFunc{}
	for lines.Scan() {
		var line output
		_ = json.Unmarshal(lines.Bytes(), &line) // a field of a newer shape costs only that field
		if line.Type == "result" {
			return s.conclude(line)
		}
		if err := s.take(ctx, line); err != nil {
			return err
		}
	}
	return errNoResult
}

func (s *session) take(ctx context.Context, line output) error {
	switch line.Type {
	case "control_response":
		if line.Response.Subtype != "success" { // without the hook, calls would go unjudged
			return &runner.Error{Message: "it refused to be set up: " + line.Response.Error}
		}
		s.answering.Go(s.sendPrompt)
	case "control_request":
		ctx, s.asked[line.RequestID] = context.WithCancel(ctx)
		s.answering.Go(func() { s.respond(ctx, line.RequestID, line.Request) })
	case "control_cancel_request":
		if cancel := s.asked[line.RequestID]; cancel != nil {
			cancel()
		}
	case "system":
		return s.system(line)
	case "rate_limit_event":
		if line.Limit.Status == "rejected" {
			s.fault.Reset = time.Unix(int64(line.Limit.Reset), 0)
		}
	case "stream_event":
		if line.Event.Type == "message_start" {
			s.charge()
			s.meter.model = line.Event.Message.Model
			s.meter.raise(line.Event.Message.Usage)
		}
		if s.meter.raise(line.Event.Usage); line.Event.Type == "message_stop" {
			s.charge()
		}
	case "assistant", "user":
		s.relay(line)
	}
	return nil
}

func (s *session) system(line output) error {
	switch {
	case line.Subtype == "init":
		s.Host.Began(line.Session)
		for _, server := range line.Servers {
			if server.Status == "failed" {
				return &runner.Error{Message: "it could not reach Coppice's tools"}
			}
		}
	case line.Subtype == "api_retry" && line.UsageLimit.Reset > 0: // it would wait, and hold its place
		return &runner.Error{Fault: runner.Limited, Message: "its plan's limit is used up", Reset: time.Unix(int64(line.UsageLimit.Reset), 0)}
	case line.Subtype == "api_retry":
		s.Host.Note("Claude Code tries a request again: " + line.Error)
	}
	return nil
}

func (s *session) relay(line output) {
	if line.Error != "" { // the message is Claude Code's, not the model's
		s.fault.Fault, s.fault.Message = faults[line.Error], line.Message.Content.text()
		return
	}
	for _, b := range line.Message.Content {
		switch {
		case b.Type == "tool_result":
			s.Host.Returned(b.CallID, b.Content.text(), b.Failed)
		case b.Type == "tool_use":
			s.Host.Called(runner.Call{ID: b.ID, Name: strings.TrimPrefix(b.Name, served), Input: b.Input})
		case b.Type == "text" && line.Type == "assistant":
			s.Host.Said(b.Text)
		}
	}
}

var faults = map[string]runner.Fault{
	"authentication_failed": runner.LoggedOut, "oauth_org_not_allowed": runner.LoggedOut, "cloud_credential_error": runner.LoggedOut,
	"rate_limit": runner.Limited, "overloaded": runner.Limited,
}

func (s *session) conclude(result output) error {
	s.charge()
	s.Host.Cost(result.Cost)
	switch {
	case result.Subtype == "error_max_turns":
		return &runner.Error{Fault: runner.OutOfTurns}
	case !result.Failed:
		return nil
	}
	failure := s.fault
	failure.Message = cmp.Or(result.Result, failure.Message, strings.Join(result.Errors, "; "), result.Subtype)
	if failure.Fault == runner.LoggedOut {
		failure.Message += "; log in with `" + s.Command[0] + " auth login`"
	}
	return s.lost(&failure, failure.Message)
}
