package claude

import (
	"cmp"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

func (m *Model) entry(got streamed) chat.Entry {
	u := got.Usage
	reply := m.Reply(stop(got.StopReason), chat.Usage{
		InputTokens: u.InputTokens, OutputTokens: u.OutputTokens,
		CacheReadTokens: u.CacheReadInputTokens, CacheWriteTokens: u.CacheCreationInputTokens,
	})
	wire.ChargeSearches(&reply, u.ServerToolUse.WebSearchRequests)
	for i, b := range got.Content {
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
			reply.Blocks = append(reply.Blocks, wire.Call(b.ID, b.Name, cmp.Or(string(got.inputs[i]), string(b.Input))))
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
