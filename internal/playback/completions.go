package playback

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
)

// completionMessage holds the fields of every role's message in Chat Completions.
type completionMessage struct {
	Role       string
	Content    content
	Reasoning  string `json:"reasoning_content"`
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func readCompletions(body *json.Decoder) (p prompt, err error) {
	var r struct {
		Model    string
		Stream   bool
		Messages []completionMessage
		Tools    []struct{ Function responsesTool }
		Options  struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	if err := body.Decode(&r); err != nil {
		return p, err
	}
	if r.Tools != nil && len(r.Tools) == 0 {
		return p, errors.New("tools: the array must not be empty")
	}
	p = prompt{Model: r.Model, Stream: r.Stream, withUsage: r.Options.IncludeUsage}
	for _, t := range r.Tools {
		t.Function.Type = "function"
		err = cmp.Or(err, p.addTools([]responsesTool{t.Function}))
	}
	for i, m := range r.Messages {
		if messageErr := p.addCompletionMessage(m); err == nil && messageErr != nil {
			err = fmt.Errorf("messages[%d]: %w", i, messageErr)
		}
	}
	return p, cmp.Or(err, p.checkConverted(40))
}

func (p *prompt) addCompletionMessage(m completionMessage) error {
	if m.Content == nil && len(m.ToolCalls) == 0 {
		return errors.New("content is required")
	}
	for _, part := range m.Content {
		if part.Type != "text" && m.Role != "user" {
			return fmt.Errorf("a message of the role %s cannot hold %s", m.Role, part.Type)
		}
	}
	switch m.Role {
	case "system", "developer":
		p.System = append(p.System, m.Content...)
	case "user":
		p.add("user", m.Content...)
	case "tool":
		p.add("user", block{Type: "tool_result", ToolUseID: m.ToolCallID, Content: m.Content})
	case "assistant":
		if m.Reasoning != "" {
			p.add("assistant", block{Type: "thinking", Thinking: m.Reasoning})
		}
		p.add("assistant", m.Content...)
		for _, call := range m.ToolCalls {
			// OpenAI takes any text here, but llama.cpp and vLLM parse it for the model's template.
			if call.Type != "function" || !json.Valid([]byte(call.Function.Arguments)) {
				return errors.New("a tool call needs the type function, and arguments that are JSON")
			}
			p.add("assistant", block{Type: "tool_use", ID: call.ID, Name: call.Function.Name, Input: json.RawMessage(call.Function.Arguments)})
		}
	default:
		return fmt.Errorf("invalid role %q", m.Role)
	}
	return nil
}

func (s stream) playCompletion(ctx context.Context, p prompt, reply Reply) {
	head := fmt.Sprintf(`data: {"id":"chatcmpl-%s","object":"chat.completion.chunk","created":1,"model":%s`, rand.Text(), quote(p.Model))
	delta := func(fields, finish string) {
		s.write(fmt.Sprintf(`%s,"choices":[{"index":0,"delta":{%s},"finish_reason":%s}]}`, head, fields, finish))
	}
	fill := func(format, text string) {
		for _, piece := range pieces(text) {
			delta(fmt.Sprintf(format, piece), "null")
		}
	}
	delta(`"role":"assistant","content":null`, "null")
	s.ping(ctx, reply.PingFor, ": ping")
	fill(`"reasoning_content":%s`, reply.Thinking)
	fill(`"content":%s`, reply.Text)
	for i, call := range reply.Calls {
		delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`,
			i, quote(call.id("call_")), quote(call.Name)), "null")
		fill(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%%s}}]`, i), string(call.Input))
	}
	switch u := reply.Usage; {
	case reply.Stall:
		<-ctx.Done()
	case reply.StreamError != "":
		s.write(`data: {"error":` + reply.openAIStreamError() + "}")
	case !reply.EarlyEnd:
		delta("", string(quote(reply.finishReason())))
		if p.withUsage {
			s.write(fmt.Sprintf(`%s,"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
				`"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}}`,
				head, u.allInput(), u.OutputTokens, u.allInput()+u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens))
		}
		s.write("data: [DONE]")
	}
}

func (r Reply) finishReason() string {
	switch {
	case r.isCutOff():
		return "length"
	case r.Stop == "refusal":
		return "content_filter"
	case len(r.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}
