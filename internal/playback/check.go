package playback

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const maxBreakpoints = 4

var identifier = regexp.MustCompile(`^[\w-]+$`)

// check returns the reason for which the real API would answer 400.
func (p prompt) check() error {
	switch {
	case p.Model == "" || p.MaxTokens <= 0:
		return errors.New("model and max_tokens are required")
	case !p.Stream:
		return errors.New("stream: playback serves only streams")
	case len(p.Messages) == 0 || p.Messages[0].Role != "user":
		return errors.New("messages: the first message must use the user role")
	case p.breakpoints() > maxBreakpoints:
		return fmt.Errorf("a maximum of %d blocks with cache_control may be provided", maxBreakpoints)
	case slices.ContainsFunc(p.System, emptyText):
		return errors.New("system: text content blocks must be non-empty")
	}
	_, badMedia := content(p.blocks()).media()
	if err := cmp.Or(p.checkTools(), badMedia); err != nil {
		return err
	}
	for i := range p.Messages {
		if err := p.checkContent(i); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return p.checkPairs()
}

func emptyText(b block) bool { return b.Type == "text" && strings.TrimSpace(b.Text) == "" }

func (p prompt) checkTools() error {
	seen := map[string]bool{}
	for i, tool := range p.Tools {
		if tool.Name == "" || tool.InputSchema == nil && !strings.HasPrefix(tool.Type, "web_search_") || seen[tool.Name] {
			return fmt.Errorf("tools.%d: a unique name and an input_schema are required", i)
		}
		seen[tool.Name] = true
	}
	return nil
}

func (p prompt) checkContent(i int) error {
	blocks := p.Messages[i].Content
	if len(blocks) == 0 {
		return errors.New("content must be non-empty")
	}
	if strings.HasSuffix(blocks[len(blocks)-1].Type, "thinking") {
		return errors.New("the final block of a message cannot be thinking")
	}
	for _, b := range blocks {
		switch {
		case emptyText(b) || slices.ContainsFunc(b.Content, emptyText):
			return errors.New("text content blocks must be non-empty")
		case b.Type == "tool_use" && !bytes.HasPrefix(b.Input, []byte("{")):
			return errors.New("tool_use.input must be an object")
		case b.Type == "tool_use" && (!identifier.MatchString(b.ID) || b.Name == ""):
			return errors.New("tool_use needs a name, and an id of letters, digits, _ and -")
		case b.Type == "thinking" && b.Signature != p.sign(i, b.Thinking),
			b.Type == "redacted_thinking" && b.Data != p.sign(i, ""):
			return errors.New("invalid signature in thinking block: it, or what comes before it, has changed")
		}
	}
	return nil
}

// checkPairs requires each call's result at the start of the next message, and no other result.
func (p prompt) checkPairs() error {
	var open []string
	for i, m := range append(slices.Clone(p.Messages), message{}) {
		rest := m.Content
		for ; len(rest) > 0 && slices.Contains(open, rest[0].ToolUseID); rest = rest[1:] {
			open = slices.DeleteFunc(open, func(id string) bool { return id == rest[0].ToolUseID })
		}
		if len(open) > 0 {
			return fmt.Errorf("messages.%d: tool_use ids were found without tool_result blocks immediately after: %v", i-1, open)
		}
		for _, b := range rest {
			switch b.Type {
			case "tool_use":
				open = append(open, b.ID)
			case "tool_result":
				return fmt.Errorf("messages.%d: unexpected tool_use_id in tool_result block: %s", i, b.ToolUseID)
			}
		}
	}
	return nil
}
