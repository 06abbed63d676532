// Package wire holds what the adapters of all providers share.
package wire

import (
	"context"
	"errors"
	"net/http"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/models"
)

// ErrEndedEarly is a stream that was closed before the end of its reply.
var ErrEndedEarly = errors.New("the reply ended early")

// Link is one model at one server. An adapter embeds it, and adds Ask.
type Link struct {
	Model    models.Model
	Endpoint models.Endpoint
	Client   *http.Client
	// StallAfter ends a request for which nothing has arrived that long.
	StallAfter time.Duration
}

// ID implements chat.Model.
func (l Link) ID() string { return l.Model.Name() }

// Window implements chat.Model.
func (l Link) Window() int64 { return l.Model.Window }

// Reply returns a reply that has no blocks yet.
func (l Link) Reply(stop chat.Stop, u chat.Usage) chat.Entry {
	return chat.Entry{
		Kind: chat.KindReply, Model: l.ID(), Stop: stop, Usage: l.Model.Priced(u),
		ContextTokens: u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens + u.OutputTokens,
	}
}

// Failure returns the error that chat.Model promises for err, which may be nil.
func (l Link) Failure(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return l.refused(refusal)
	}
	return l.unreached(err)
}

// searchUSD is what Anthropic and OpenAI charge for one search, beside its tokens.
const searchUSD = 0.01

// ChargeSearches adds their fee to a reply that costs anything.
func ChargeSearches(reply *chat.Entry, count int64) {
	if reply.Usage.CostUSD > 0 {
		reply.Usage.CostUSD += float64(count) * searchUSD
	}
}
