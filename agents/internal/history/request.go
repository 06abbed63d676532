package history

import (
	"fmt"
	"slices"
	"strings"

	"coppice/agents/internal/chat"
)

// BytesPerToken errs low, so that estimates of size err high.
const BytesPerToken = 3

// Request returns the conversation for a model. Until the next summary, each
// request begins with the one before it, as caches and thinking blocks require.
func (h *History) Request(model string) chat.Request {
	r := chat.Request{System: h.setup.Body, Tools: h.setup.Tools}
	var calls, told []chat.Block
	results := map[string]chat.Entry{}
	// Media go only to the model that has answered them: a fallback may take none.
	endUserTurn := func(withMedia bool) {
		var blocks []chat.Block
		for _, call := range calls {
			result := results[call.ID]
			if !withMedia {
				result.Media = nil
			}
			blocks = append(blocks, chat.Block{Type: chat.BlockResult, ID: call.ID, Text: result.Body, Failed: result.Failed, Media: result.Media})
		}
		if blocks = append(blocks, told...); len(blocks) > 0 {
			r.Messages = append(r.Messages, chat.Message{Blocks: blocks})
		}
	}
	for _, e := range h.live {
		switch e.Kind {
		case chat.KindResult:
			results[e.ID] = e
		case chat.KindReply:
			if blocks := replayable(e, model); len(blocks) > 0 {
				endUserTurn(e.Model == model)
				r.Messages = append(r.Messages, chat.Message{FromModel: true, Blocks: blocks})
				calls, told = e.Calls(), nil
			}
		default:
			told = append(told, chat.Block{Type: chat.BlockText, Text: e.Body})
		}
	}
	endUserTurn(true)
	return r
}

// replayable leaves out of a reply what a provider refuses to take back: blank
// text, another model's thinking, and thinking that led to nothing.
func replayable(reply chat.Entry, model string) []chat.Block {
	blocks := slices.DeleteFunc(slices.Clone(reply.Blocks), func(b chat.Block) bool {
		return b.Type == chat.BlockText && strings.TrimSpace(b.Text) == "" || b.IsThinking() && reply.Model != model
	})
	for len(blocks) > 0 && blocks[len(blocks)-1].IsThinking() {
		blocks = blocks[:len(blocks)-1]
	}
	return blocks
}

// Tokens estimates the size of the next request, from the provider's count of the last.
func (h *History) Tokens() int64 {
	reply, after := h.lastTurn()
	tokens := reply.ContextTokens
	for _, e := range after {
		tokens += int64(len(e.Body) / BytesPerToken)
		for _, m := range e.Media {
			tokens += m.Tokens
		}
	}
	return tokens
}

// Digest returns the conversation as plain text, without thinking, and with
// each tool input and result clipped to detail bytes.
func (h *History) Digest(detail int) string {
	var text strings.Builder
	for _, e := range h.live {
		switch e.Kind {
		case chat.KindReply:
			fmt.Fprintf(&text, "[agent]\n%s\n", e.Said())
			for _, call := range e.Calls() {
				fmt.Fprintf(&text, "[call %s] %s %s\n", call.ID, call.Name, chat.Clip(string(call.Input), detail))
			}
		case chat.KindResult:
			fmt.Fprintf(&text, "[result of %s, failed: %t]\n%s\n", e.ID, e.Failed, chat.Clip(e.Body, detail)+e.Attached())
		default:
			fmt.Fprintf(&text, "[told]\n%s\n", e.Body)
		}
	}
	return text.String()
}

// afterSummary returns what a compacted conversation starts with. The brief, the
// latest input and those not yet answered are kept word for word.
func (h *History) afterSummary(summary string) []chat.Entry {
	_, unanswered := h.lastTurn()
	live := []chat.Entry{folderNotice("", h.folder)}
	for i, input := range h.inputs {
		isInput := func(e chat.Entry) bool { return e.Kind == chat.KindInput && e.ID == input.ID }
		if i == 0 || i == len(h.inputs)-1 || slices.ContainsFunc(unanswered, isInput) {
			live = append(live, input)
		}
	}
	return append(live, Notice("Your conversation grew too long, and this summary of it has taken its place. "+
		"Carry on from where it ends. Read a file again before you change it.\n\n"+summary))
}

// Notice returns a word from the loop to the model.
func Notice(text string) chat.Entry { return chat.Entry{Kind: chat.KindNotice, Body: text} }

func folderNotice(before, now string) chat.Entry {
	if before == "" {
		return Notice("Your working folder is " + now)
	}
	return Notice(fmt.Sprintf("Your working folder is now %s\nDo not use %s any more: it is no longer yours. "+
		"Your shell has started afresh.", now, before))
}
