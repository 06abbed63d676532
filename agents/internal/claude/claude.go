// Package claude reaches models through the Anthropic Messages API.
package claude

import (
	"cmp"
	"context"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

// Model is a chat.Model that makes each request once.
type Model struct {
	wire.Link
	messages anthropic.MessageService
}

// New returns the model at the end of a link.
func New(l wire.Link) *Model {
	options := []option.RequestOption{
		// The SDK adds /v1, which the URLs of OpenAI's kind end in.
		option.WithBaseURL(strings.TrimSuffix(strings.TrimRight(l.Endpoint.URL, "/"), "/v1")),
		option.WithHTTPClient(l.Client), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if l.Endpoint.IsToken() {
		options = append(options, option.WithAuthToken(l.Endpoint.Key))
	} else if l.Endpoint.Key != "" {
		options = append(options, option.WithAPIKey(l.Endpoint.Key))
	}
	return &Model{Link: l, messages: anthropic.NewMessageService(options...)}
}

// Ask implements chat.Model.
func (m *Model) Ask(ctx context.Context, r chat.Request) (chat.Entry, error) {
	var got streamed
	err := m.stream(ctx, r, &got)
	reply := m.entry(got)
	wire.MendIDs(reply.Blocks, r)
	return reply, m.Failure(ctx, refusal(err))
}

// streamed is as much of a message as has arrived.
type streamed struct {
	anthropic.Message
	// inputs holds the calls' inputs as they were written, by block. The SDK drops one that is broken.
	inputs map[int][]byte
}

func (m *Model) stream(ctx context.Context, r chat.Request, into *streamed) error {
	body, err := m.body(r)
	if err != nil {
		return err
	}
	ctx, dog := wire.Watch(ctx, m.StallAfter)
	defer dog.Stop()
	events := m.messages.NewStreaming(ctx, anthropic.MessageNewParams{},
		option.WithRequestBody("application/json", body), option.WithMiddleware(wantStream, dog.Middleware))
	defer func() { _ = events.Close() }() // nothing is written to it
	into.inputs = map[int][]byte{}
	complete := false
	for events.Next() {
		event := events.Current()
		if err := into.Accumulate(event); err != nil {
			return err
		}
		into.inputs[int(event.Index)] = append(into.inputs[int(event.Index)], event.Delta.PartialJSON...)
		if event.Type == "message_stop" {
			complete = true
			dog.Hurry()
		}
	}
	if complete {
		return nil
	}
	return cmp.Or(context.Cause(ctx), events.Err(), wire.ErrEndedEarly)
}
