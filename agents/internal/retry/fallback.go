package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"coppice/agents/internal/chat"
)

// Fallback is a chat.Model that goes over to a spare when the first fails. It stays
// there, since going back and forth would lose the cache and the thinking of both.
type Fallback struct {
	chat.Model
	Spare chat.Model
	// Conversation returns the agent's conversation as a model may be shown it.
	Conversation func(model string) chat.Request
	// Note tells the user of the change.
	Note func(context.Context, string)
}

// Ask implements chat.Model. Calls must not overlap.
func (f *Fallback) Ask(ctx context.Context, r chat.Request) (chat.Entry, error) {
	reply, err := f.Model.Ask(ctx, r)
	if failure, ok := errors.AsType[*chat.Error](err); !ok || failure.Fault == chat.TooLong || f.Spare == nil {
		return reply, err
	}
	f.Note(ctx, fmt.Sprintf("%v; going on with %s", err, f.Spare.ID()))
	if f.Model, f.Spare = f.Spare, nil; r.OneOff {
		r.Messages = portable(r.Messages)
	} else {
		r = f.Conversation(f.ID())
	}
	wasted := reply.Usage
	reply, err = f.Model.Ask(ctx, r)
	reply.Usage.Add(wasted)
	return reply, err
}

// portable leaves out what only the first model may take: its thinking, and media.
func portable(messages []chat.Message) (kept []chat.Message) {
	for _, message := range messages {
		message.Blocks = slices.DeleteFunc(slices.Clone(message.Blocks), chat.Block.IsThinking)
		for i := range message.Blocks {
			message.Blocks[i].Media = nil
		}
		kept = append(kept, message)
	}
	return kept
}
