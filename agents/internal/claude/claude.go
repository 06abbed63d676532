// Package claude reaches models through the Anthropic Messages API.
package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"coppice/agents/internal/chat"
	"coppice/internal/proc"
)

// Endpoint is a server and the credential for it.
type Endpoint struct {
	URL        string
	credential option.RequestOption
	variable   string // where the credential came from
}

// FindEndpoint reads env, and never this process's own variables or profiles.
func FindEndpoint(env []string) (Endpoint, error) {
	get := func(name string) string { return strings.TrimSpace(proc.Getenv(env, name)) }
	e := Endpoint{URL: cmp.Or(get("ANTHROPIC_BASE_URL"), "https://api.anthropic.com")}
	if u, err := url.Parse(e.URL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return Endpoint{}, errors.New("ANTHROPIC_BASE_URL is not an http or https URL")
	}
	switch key, token := get("ANTHROPIC_API_KEY"), get("ANTHROPIC_AUTH_TOKEN"); {
	case key != "":
		e.credential, e.variable = option.WithAPIKey(key), "ANTHROPIC_API_KEY"
	case token != "":
		e.credential, e.variable = option.WithAuthToken(token), "ANTHROPIC_AUTH_TOKEN"
	default:
		return Endpoint{}, errors.New("no API key: set ANTHROPIC_API_KEY")
	}
	return e, nil
}

// Model is a chat.Model that makes each request once.
type Model struct {
	id          string
	traits      traits
	messages    anthropic.MessageService
	keyVariable string
	stallAfter  time.Duration
}

// New returns the model with this id. A request ends when nothing has arrived for stallAfter.
func New(id string, e Endpoint, client *http.Client, stallAfter time.Duration) *Model {
	messages := anthropic.NewMessageService(
		option.WithBaseURL(e.URL), e.credential, option.WithHTTPClient(client),
		option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	)
	return &Model{id: id, traits: lookUp(id), messages: messages, keyVariable: e.variable, stallAfter: stallAfter}
}

// ID implements chat.Model.
func (m *Model) ID() string { return m.id }

// Window implements chat.Model.
func (m *Model) Window() int64 { return m.traits.window }

// Ask implements chat.Model.
func (m *Model) Ask(ctx context.Context, r chat.Request) (chat.Entry, error) {
	message, err := m.stream(ctx, m.params(r))
	reply := m.entry(message)
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return reply, context.Cause(ctx)
	}
	return reply, m.classify(err)
}

// stream returns as much of the message as arrived.
func (m *Model) stream(ctx context.Context, params anthropic.MessageNewParams) (anthropic.Message, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	dog := watch(m.stallAfter, func() { cancel(fmt.Errorf("the reply stalled for %v", m.stallAfter)) })
	defer dog.timer.Stop()

	events := m.messages.NewStreaming(ctx, params, option.WithMiddleware(dog.middleware))
	defer func() { _ = events.Close() }() // nothing is written to it
	var message anthropic.Message
	complete := false
	for events.Next() {
		if err := message.Accumulate(events.Current()); err != nil {
			return message, err
		}
		if events.Current().Type == "message_stop" {
			// Reading on to the end lets the connection be used again, which is worth only a short wait.
			complete, dog.patience = true, time.Second
		}
	}
	if complete {
		return message, nil
	}
	return message, cmp.Or(context.Cause(ctx), events.Err(), errors.New("the reply ended early"))
}
