package claude

import (
	"encoding/json"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

// request is the body of a request. The SDK's own types would encode, and then
// scan again, each part of the conversation at each of six levels, in every turn.
type request struct {
	Model      string    `json:"model"`
	MaxTokens  int64     `json:"max_tokens"`
	Thinking   variant   `json:"thinking,omitzero"`
	ToolChoice variant   `json:"tool_choice,omitzero"`
	Tools      []tool    `json:"tools,omitempty"`
	System     []block   `json:"system,omitempty"`
	Messages   []message `json:"messages"`
}

// variant is an object that says all by its type.
type variant struct {
	Type string `json:"type"`
}

// tool is one of ours or, with a Type, the provider's search.
type tool struct {
	Type        string          `json:"type,omitempty"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema,omitempty"`
	MaxUses     int             `json:"max_uses,omitempty"`
	Allowed     []string        `json:"allowed_domains,omitempty"`
	Blocked     []string        `json:"blocked_domains,omitempty"`
}

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

// block has the fields of every type of content.
type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	// Thinking is required, though it may be empty.
	Thinking  *string         `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	CallID    string          `json:"tool_use_id,omitempty"`
	Content   []block         `json:"content,omitempty"`
	Failed    bool            `json:"is_error,omitempty"`
	Source    *source         `json:"source,omitempty"`
	Cache     variant         `json:"cache_control,omitzero"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (m *Model) body(r chat.Request) ([]byte, error) {
	body := request{Model: m.Model.ID, MaxTokens: m.Model.MaxOutput}
	if m.Model.AdaptiveThinking {
		body.Thinking.Type = "adaptive"
	}
	if r.NoCalls && len(r.Tools) > 0 {
		body.ToolChoice.Type = "none"
	}
	for _, def := range r.Tools {
		body.Tools = append(body.Tools, tool{Name: def.Name, Description: def.Description, Schema: def.Schema})
	}
	if r.Search != nil {
		body.Tools = append(body.Tools, searchTool(*r.Search))
	}
	if r.System != "" {
		body.System = []block{{Type: "text", Text: r.System}}
	}
	for _, turn := range r.Messages {
		body.Messages = append(body.Messages, messageOf(turn))
	}
	body.markForCache(r)
	return json.Marshal(body)
}

// markForCache marks the tools and system prompt, which siblings share, and the
// last two user turns: the earlier one is where the previous request ended,
// which the API would not find by itself behind a turn of many calls.
func (body *request) markForCache(r chat.Request) {
	mark := variant{"ephemeral"}
	if len(body.System) > 0 && r.SharesPrefix() {
		body.System[0].Cache = mark
	}
	for i, left := len(body.Messages)-1, 2; i >= 0 && left > 0 && !r.OneOff; i-- {
		if turn := body.Messages[i]; turn.Role == "user" {
			turn.Content[len(turn.Content)-1].Cache = mark
			left--
		}
	}
}

func messageOf(turn chat.Message) message {
	m := message{Role: "user", Content: make([]block, len(turn.Blocks))}
	if turn.FromModel {
		m.Role = "assistant"
	}
	for i, b := range turn.Blocks {
		m.Content[i] = blockOf(b)
	}
	return m
}

func blockOf(b chat.Block) block {
	switch b.Type {
	case chat.BlockThinking:
		return block{Type: "thinking", Thinking: new(b.Text), Signature: b.Signature}
	case chat.BlockRedacted:
		return block{Type: "redacted_thinking", Data: b.Signature}
	case chat.BlockCall:
		return block{Type: "tool_use", ID: b.ID, Name: wire.Name(b), Input: b.Input}
	case chat.BlockResult:
		result := block{Type: "tool_result", CallID: b.ID, Failed: b.Failed, Content: []block{{Type: "text", Text: b.Text}}}
		for _, m := range b.Media {
			part := block{Type: "image", Source: &source{"base64", m.Type, m.Data}}
			if m.Type == chat.PDF {
				part.Type = "document"
			}
			result.Content = append(result.Content, part)
		}
		return result
	default:
		return block{Type: "text", Text: b.Text}
	}
}
