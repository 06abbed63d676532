package agents

import (
	"slices"

	"coppice/agents/internal/chat"
)

// LastFolder returns where a runner last held the conversation of a transcript, or "". Some can take it up only there.
func LastFolder(transcript []Entry) string {
	for _, e := range slices.Backward(transcript) {
		if e.Kind == chat.KindConversation {
			return e.Body
		}
	}
	return ""
}
