package loop

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/history"
)

//go:embed summarize.md
var summarizePrompt string

const (
	// compactAtPercent of the window leaves room for a reply of full length.
	compactAtPercent = 80
	digestDetail     = 8000
	minDigest        = 2000
)

// ask gets the model's next turn, compacting when the context is nearly full or proves to be.
func (l *Loop) ask(ctx context.Context) (chat.Entry, error) {
	last := l.History.LastReply()
	canShrink := last.Kind == chat.KindReply
	full := last.Stop == chat.StopContextFull || l.History.Tokens() > l.Model.Window()*compactAtPercent/100 || l.History.MediaOverflows()
	due := full && canShrink
	if !due || !l.mayCompact(ctx) && last.Stop != chat.StopContextFull {
		reply, err := l.askWithMedia(ctx)
		if !chat.IsTooLong(err) || !canShrink {
			return reply, cannotShrink(err)
		}
		if !due {
			l.mayCompact(ctx) // it is only told: there is no other way to go on
		}
	}
	if err := l.compact(ctx); err != nil {
		return chat.Entry{}, fmt.Errorf("compact conversation: %w", err)
	}
	reply, err := l.request(ctx, l.History.Request(l.Model.ID()))
	return reply, cannotShrink(err)
}

// cannotShrink adds the remedy to err if it says that a request with no turn to summarize is too long.
func cannotShrink(err error) error {
	if failure, ok := errors.AsType[*chat.Error](err); ok && failure.Fault == chat.TooLong {
		failure.Message += "; nothing is left to summarize, so use a larger context, a shorter brief or a type with fewer tools"
	}
	return err
}

func (l *Loop) mayCompact(ctx context.Context) bool { return l.MayCompact == nil || l.MayCompact(ctx) }

// compact stores a summary. It is made from a digest, which unlike the
// conversation itself can be cut down until it fits.
func (l *Loop) compact(ctx context.Context) error {
	digest := l.History.Digest(digestDetail)
	for size := min(len(digest), int(l.Model.Window())*history.BytesPerToken/2); ; size /= 2 {
		text := "<conversation>\n" + chat.Clip(digest, size) + "</conversation>\n\nWrite the summary."
		reply, err := l.request(ctx, chat.Request{
			System: summarizePrompt, OneOff: true,
			Messages: []chat.Message{{Blocks: []chat.Block{{Type: chat.BlockText, Text: text}}}},
		})
		switch {
		case chat.IsTooLong(err) && size > minDigest:
			continue
		case err != nil:
			return err
		case reply.Stop == chat.StopRefusal || strings.TrimSpace(reply.Said()) == "":
			l.charge(ctx, reply)
			return &chat.Error{Model: reply.Model, Message: "the model wrote no summary"}
		}
		entries := []chat.Entry{{Kind: chat.KindSummary, Body: reply.Said(), Model: reply.Model, Usage: reply.Usage}}
		if l.Recall != nil {
			if text := l.Recall(ctx); text != "" {
				entries = append(entries, history.Notice(text))
			}
		}
		return l.History.Append(ctx, entries...)
	}
}
