package wire

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/internal/lazy"
)

// Call returns a call as it is stored, so that a resumed agent sends the same
// bytes. Arguments that are no object are set aside, since no API would take them back.
func Call(id, name, arguments string) chat.Block {
	call := chat.Block{Type: chat.BlockCall, ID: id, Name: name, Input: json.RawMessage("{}")}
	switch stored, err := json.Marshal(json.RawMessage(cmp.Or(strings.TrimSpace(arguments), "null"))); {
	case err == nil && bytes.HasPrefix(stored, []byte("{")):
		call.Input = stored
	case string(stored) != "null":
		call.Text = arguments
	}
	return call
}

var (
	// portableID is what all three APIs take, since a conversation may move between them.
	portableID = lazy.Regexp(`^[\w-]{9,40}$`)
	countedID  = lazy.Regexp(`[_-]\d+$`)
	unnameable = lazy.Regexp(`[^\w-]`)
)

// MendIDs gives a new id to each call whose own is missing or may recur: results,
// approvals and children are all found by it, for as long as the agent lives.
func MendIDs(blocks []chat.Block, r chat.Request) {
	taken := map[string]bool{}
	for _, message := range r.Messages {
		for _, b := range message.Blocks {
			taken[b.ID] = true
		}
	}
	for i, b := range blocks {
		if b.Type == chat.BlockCall && (taken[b.ID] || !portableID().MatchString(b.ID) || countedID().MatchString(b.ID)) {
			blocks[i].ID = rand.Text()[:9] // Mistral's templates take no other length
		}
		taken[b.ID] = true
	}
}

// Name returns a call's name in a form that the APIs take back, even if the model made it up.
func Name(call chat.Block) string {
	name := unnameable().ReplaceAllString(cmp.Or(call.Name, "unnamed"), "_")
	return name[:min(len(name), 64)]
}
