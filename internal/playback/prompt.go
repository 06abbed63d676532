package playback

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// prompt is the body of a Messages request. Those of the other APIs are converted to it.
type prompt struct {
	Model     string    `json:"model"`
	MaxTokens int64     `json:"max_tokens"`
	Stream    bool      `json:"stream"`
	System    content   `json:"system"`
	Tools     []block   `json:"tools"`
	Messages  []message `json:"messages"`
	Thinking  struct {
		Type string `json:"type"`
	} `json:"thinking"`
	CacheControl json.RawMessage `json:"cache_control"`

	// withUsage says that a request of Chat Completions asked for it.
	withUsage bool
}

type message struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
}

// block holds the fields of every kind of content block, and of a tool definition.
type block struct {
	Type         string          `json:"type,omitempty"`
	Text         string          `json:"text,omitempty"`
	Thinking     string          `json:"thinking,omitempty"`
	Signature    string          `json:"signature,omitempty"`
	Data         string          `json:"data,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      content         `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
	attachment
}

type content []block

// UnmarshalJSON accepts a string in place of one text block, as the API does.
func (c *content) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var parts []string
	for _, b := range c {
		if text := b.Text + b.Content.text(); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}

func (p prompt) request() Request {
	r := Request{
		Model: p.Model, System: p.System.text(), FirstText: p.Messages[0].Content.text(),
		Thinking: p.Thinking.Type, Breakpoints: p.breakpoints(),
	}
	r.Media, _ = content(p.blocks()).media() // it has been checked
	for _, tool := range p.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	for _, b := range p.blocks() {
		if strings.HasSuffix(b.Type, "thinking") {
			r.Thoughts++
		}
	}
	for _, m := range p.Messages {
		switch m.Role {
		case "assistant":
			r.Turn++
		case "system": // Claude Code puts what hooks say after the user's message
			r.LastText += "\n" + m.Content.text()
		default:
			r.LastText = m.Content.text()
		}
	}
	return r
}

func (p prompt) blocks() []block {
	all := slices.Concat(p.Tools, p.System)
	for _, m := range p.Messages {
		all = append(all, m.Content...)
	}
	return all
}

func (p prompt) breakpoints() int {
	count := 0
	for _, b := range append(p.blocks(), block{CacheControl: p.CacheControl}) {
		if b.CacheControl != nil {
			count++
		}
	}
	return count
}

const bytesPerToken = 4

// encode returns all that the model would read. Cache marks may move, so they are left out.
func (p prompt) encode() []byte {
	blocks := p.blocks()
	for i := range blocks {
		blocks[i].CacheControl = nil
	}
	encoded, _ := json.Marshal(blocks) // they were decoded from JSON
	return encoded
}

func (p prompt) tokens() int64 { return int64(len(p.encode()) / bytesPerToken) }

// sign binds thinking to the model and to all that comes before message i.
func (p prompt) sign(i int, thinking string) string {
	p.Messages = p.Messages[:i]
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(p.encode(), "%q%q", p.Model, thinking)))
}
