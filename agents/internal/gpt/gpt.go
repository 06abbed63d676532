// Package gpt reaches models through OpenAI's Responses API, and through the
// Chat Completions that most other servers speak.
package gpt

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/wire"
)

// options are for a service by itself: the SDK's client would read this process's variables.
func options(l wire.Link) []option.RequestOption {
	all := []option.RequestOption{option.WithBaseURL(l.Endpoint.URL), option.WithHTTPClient(l.Client), option.WithMaxRetries(0)}
	if l.Endpoint.Key != "" {
		all = append(all, option.WithAPIKey(l.Endpoint.Key))
	}
	return all
}

// progress says how much of a reply has arrived.
type progress int

const (
	partial progress = iota
	usable           // all but its usage
	whole
)

// follow passes the events of one request to take. An error after a usable reply is none.
func follow[Event any](ctx context.Context, l wire.Link,
	start func(context.Context, option.RequestOption) *ssestream.Stream[Event], take func(Event) (progress, error),
) error {
	watched, dog := wire.Watch(ctx, l.StallAfter)
	defer dog.Stop()
	events := start(watched, option.WithMiddleware(refuse, dog.Middleware))
	defer func() { _ = events.Close() }() // nothing is written to it
	reached := partial
	for reached != whole && events.Next() {
		now, err := take(events.Current())
		if err != nil {
			return l.Failure(ctx, err)
		}
		reached = max(reached, now)
	}
	if reached == partial {
		return l.Failure(ctx, cmp.Or(context.Cause(watched), inStream(events.Err()), wire.ErrEndedEarly))
	}
	for dog.Hurry(); events.Next(); {
		continue // to the end of the response
	}
	return nil
}

// usage takes apart OpenAI's count of input, which includes the cache's share.
func usage(input, cacheRead, cacheWrite, output int64) chat.Usage {
	return chat.Usage{
		InputTokens: max(0, input-cacheRead-cacheWrite), OutputTokens: output, CacheReadTokens: cacheRead, CacheWriteTokens: cacheWrite,
	}
}

// resultText marks a failure in words, since these APIs have no field for it.
func resultText(result chat.Block) string {
	if result.Failed {
		return "Error: " + result.Text
	}
	return result.Text
}

// schema returns a tool's schema in the SDK's type, with its values as they were written.
// The properties keep their order, in which local servers make the model write them.
func schema(def chat.ToolDef) shared.FunctionParameters {
	parameters := shared.FunctionParameters{"properties": json.RawMessage("{}")} // OpenAI refuses an object without
	for name, value := range gjson.ParseBytes(def.Schema).Map() {
		parameters[name] = json.RawMessage(value.Raw)
	}
	return parameters
}
