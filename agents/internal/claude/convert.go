package claude

import (
	"cmp"
	"encoding/json"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

func (m *Model) params(r chat.Request) anthropic.MessageNewParams {
	p := anthropic.MessageNewParams{Model: m.Model.ID, MaxTokens: m.Model.MaxOutput}
	if m.Model.AdaptiveThinking {
		p.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
	}
	if r.System != "" {
		p.System = []anthropic.TextBlockParam{{Text: r.System}}
	}
	if r.NoCalls && len(r.Tools) > 0 {
		p.ToolChoice.OfNone = new(anthropic.NewToolChoiceNoneParam())
	}
	if r.Search != nil {
		p.Tools = append(p.Tools, searchTool(*r.Search))
	}
	for _, message := range r.Messages {
		p.Messages = append(p.Messages, messageParam(message))
	}
	markForCache(&p, r)
	return p
}

// withTools adds the tools to a request. As part of its params, each schema would be copied and checked at five levels.
func withTools(defs []chat.ToolDef) (options []option.RequestOption) {
	type tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	}
	var tools []tool
	for _, def := range defs {
		tools = append(tools, tool(def))
	}
	if tools == nil {
		return nil
	}
	return []option.RequestOption{option.WithJSONSet("tools", tools)}
}

// markForCache marks the tools and system prompt, which siblings share, and the
// last two user turns: the earlier one is where the previous request ended,
// which the API would not find by itself behind a turn of many calls.
func markForCache(p *anthropic.MessageNewParams, r chat.Request) {
	mark := anthropic.NewCacheControlEphemeralParam()
	if len(p.System) > 0 && r.SharesPrefix() {
		p.System[0].CacheControl = mark
	}
	for i, left := len(p.Messages)-1, 2; i >= 0 && left > 0 && !r.OneOff; i-- {
		if message := p.Messages[i].OfUser; message != nil {
			*message.Content[len(message.Content)-1].GetCacheControl() = mark
			left--
		}
	}
}

func messageParam(message chat.Message) anthropic.MessageParam {
	blocks := make([]anthropic.ContentBlockParamUnion, len(message.Blocks))
	for i, b := range message.Blocks {
		blocks[i] = blockParam(b)
	}
	if message.FromModel {
		return anthropic.NewAssistantMessage(blocks...)
	}
	return anthropic.NewUserMessage(blocks...)
}

func blockParam(b chat.Block) anthropic.ContentBlockParamUnion {
	switch b.Type {
	case chat.BlockThinking:
		return anthropic.NewThinkingBlock(b.Signature, b.Text)
	case chat.BlockRedacted:
		return anthropic.NewRedactedThinkingBlock(b.Signature)
	case chat.BlockCall:
		return anthropic.NewToolUseBlock(b.ID, b.Input, wire.Name(b))
	case chat.BlockResult:
		return resultParam(b)
	default:
		return anthropic.NewTextBlock(b.Text)
	}
}

func (m *Model) entry(message streamed) chat.Entry {
	u := message.Usage
	reply := m.Reply(stop(message.StopReason), chat.Usage{
		InputTokens: u.InputTokens, OutputTokens: u.OutputTokens,
		CacheReadTokens: u.CacheReadInputTokens, CacheWriteTokens: u.CacheCreationInputTokens,
	})
	wire.ChargeSearches(&reply, u.ServerToolUse.WebSearchRequests)
	for i, b := range message.Content {
		switch b.Type {
		case "text":
			reply.Blocks = append(reply.Blocks, chat.Block{Type: chat.BlockText, Text: b.Text})
		case "thinking":
			reply.Blocks = append(reply.Blocks, chat.Block{Type: chat.BlockThinking, Text: b.Thinking, Signature: b.Signature})
		case "redacted_thinking":
			reply.Blocks = append(reply.Blocks, chat.Block{Type: chat.BlockRedacted, Signature: b.Data})
		case "web_search_tool_result":
			reply.Blocks = append(reply.Blocks, sources(b.RawJSON())...)
		case "tool_use":
			reply.Blocks = append(reply.Blocks, wire.Call(b.ID, b.Name, cmp.Or(string(message.inputs[i]), string(b.Input))))
		}
	}
	return reply
}

func stop(reason anthropic.StopReason) chat.Stop {
	switch reason {
	case anthropic.StopReasonMaxTokens:
		return chat.StopCutOff
	case anthropic.StopReasonModelContextWindowExceeded:
		return chat.StopContextFull
	case anthropic.StopReasonPauseTurn:
		return chat.StopPause
	case anthropic.StopReasonRefusal:
		return chat.StopRefusal
	default:
		return chat.StopEnd
	}
}

func resultParam(b chat.Block) anthropic.ContentBlockParamUnion {
	result := anthropic.NewToolResultBlock(b.ID, b.Text, b.Failed)
	for _, m := range b.Media {
		var part anthropic.ToolResultBlockParamContentUnion
		if m.Type == chat.PDF {
			part.OfDocument = anthropic.NewDocumentBlock(anthropic.Base64PDFSourceParam{Data: m.Base64()}).OfDocument
		} else {
			part.OfImage = anthropic.NewImageBlockBase64(m.Type, m.Base64()).OfImage
		}
		result.OfToolResult.Content = append(result.OfToolResult.Content, part)
	}
	return result
}
