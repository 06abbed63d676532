package gpt

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

// completion gathers the chunks of a reply. The SDK's accumulator would drop
// reasoning, and merge the calls of a server that gives them all one index.
type completion struct {
	thinking, text strings.Builder
	reasoning      reasoning
	calls          []*streamedCall
	finish         string
	refused        bool
	usage          chat.Usage
}

type streamedCall struct {
	index     int64
	id, name  string
	arguments strings.Builder
}

// reasoning is the Signature of a thinking block: what servers add to the API, and want back as they gave it.
type reasoning struct {
	// Field holds the text: reasoning_content for llama.cpp and DeepSeek, reasoning for Ollama, vLLM and OpenRouter.
	Field string `json:"field,omitempty"`
	// Details are OpenRouter's, and OfCalls are Gemini's signatures by the place of their call.
	Details []json.RawMessage       `json:"details,omitempty"`
	OfCalls map[int]json.RawMessage `json:"of_calls,omitempty"`
}

func (r reasoning) fields(text string) map[string]any {
	fields := map[string]any{}
	if r.Field != "" {
		fields[r.Field] = text
	}
	if r.Details != nil {
		fields["reasoning_details"] = r.Details
	}
	return fields
}

func (c *completion) take(chunk openai.ChatCompletionChunk) (progress, error) {
	u := chunk.Usage
	if u.PromptTokens > 0 {
		c.usage = usage(u.PromptTokens, u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens, u.CompletionTokens)
	}
	for _, choice := range chunk.Choices {
		c.text.WriteString(choice.Delta.Content + choice.Delta.Refusal)
		c.refused = c.refused || choice.Delta.Refusal != ""
		c.takeReasoning(gjson.Parse(choice.Delta.RawJSON()))
		for _, call := range choice.Delta.ToolCalls {
			c.takeCall(call)
		}
		c.finish = cmp.Or(choice.FinishReason, c.finish)
	}
	switch {
	case c.finish == "error":
		return partial, readRefusal(http.StatusOK, cmp.Or(gjson.Get(chunk.RawJSON(), "choices.0.error").Raw, chunk.RawJSON()))
	case c.finish == "":
		return partial, nil
	case u.PromptTokens > 0 && len(chunk.Choices) == 0:
		return whole, nil
	}
	return usable, nil
}

func (c *completion) takeReasoning(delta gjson.Result) {
	for _, field := range []string{"reasoning_content", "reasoning"} {
		if text := delta.Get(field).Str; text != "" {
			c.reasoning.Field = field
			c.thinking.WriteString(text)
			break
		}
	}
	for _, detail := range delta.Get("reasoning_details").Array() {
		c.reasoning.Details = append(c.reasoning.Details, json.RawMessage(detail.Raw))
	}
}

func (c *completion) takeCall(delta openai.ChatCompletionChunkChoiceDeltaToolCall) {
	place := -1
	for i, call := range slices.Backward(c.calls) {
		if call.index == delta.Index {
			another := delta.Function.Name != "" && call.name != "" &&
				(delta.ID != "" && delta.ID != call.id || delta.ID == "" && gjson.Valid(call.arguments.String()))
			if !another {
				place = i
			}
			break
		}
	}
	if place < 0 {
		place, c.calls = len(c.calls), append(c.calls, &streamedCall{index: delta.Index})
	}
	call, raw := c.calls[place], gjson.Parse(delta.RawJSON())
	call.id, call.name = cmp.Or(call.id, delta.ID), cmp.Or(call.name, delta.Function.Name)
	call.arguments.WriteString(raw.Get("function.arguments").String()) // some servers send an object, not its text
	if extra := raw.Get("extra_content"); extra.IsObject() {
		if c.reasoning.OfCalls == nil {
			c.reasoning.OfCalls = map[int]json.RawMessage{}
		}
		c.reasoning.OfCalls[place] = json.RawMessage(extra.Raw)
	}
}

func (c *completion) blocks() (blocks []chat.Block) {
	if signature, _ := json.Marshal(c.reasoning); len(signature) > len("{}") { // it was decoded from JSON
		blocks = append(blocks, chat.Block{Type: chat.BlockThinking, Text: c.thinking.String(), Signature: string(signature)})
	}
	if c.text.Len() > 0 {
		blocks = append(blocks, chat.Block{Type: chat.BlockText, Text: c.text.String()})
	}
	for _, call := range c.calls {
		blocks = append(blocks, wire.Call(call.id, call.name, call.arguments.String()))
	}
	return blocks
}

func (c *completion) stop() chat.Stop {
	switch {
	case c.refused, c.finish == "content_filter":
		return chat.StopRefusal
	case c.finish == "length":
		return chat.StopCutOff
	}
	return chat.StopEnd
}
