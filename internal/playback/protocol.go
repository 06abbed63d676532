package playback

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// protocol is one API.
type protocol struct {
	name string
	// read returns a request, or the reason for which the real API would answer 400.
	read       func(*json.Decoder) (prompt, error)
	play       func(stream, context.Context, prompt, Reply)
	writeError func(w http.ResponseWriter, status int, code, message string)
	// tooLong formats the size of a prompt and the limit.
	tooLong string
}

var protocols = map[string]protocol{
	"messages": {"messages", readMessages, stream.play, writeAnthropicError, "prompt is too long: %d tokens > %d maximum"},
	"responses": {"responses", readResponses, stream.playResponse, writeOpenAIError,
		"the input of %d tokens exceeds the context window of %d"},
	"chat/completions": {"chat", readCompletions, stream.playCompletion, writeOpenAIError,
		"the messages have %d tokens, but the maximum context length is %d"},
}

func readMessages(body *json.Decoder) (p prompt, err error) {
	if err := body.Decode(&p); err != nil {
		return p, err
	}
	return p, p.check()
}

func writeAnthropicError(w http.ResponseWriter, status int, _, message string) {
	kind := cmp.Or(map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}[status], "api_error")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%s,"message":%s}}`, quote(kind), quote(message))
}

func writeOpenAIError(w http.ResponseWriter, status int, code, message string) {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"message":%s,"type":%q,"param":null,"code":%s}}`, quote(message), kind, quote(code))
}

// openAIStreamError returns r.StreamError as OpenAI's error object.
func (r Reply) openAIStreamError() string {
	code := cmp.Or(map[string]string{
		"overloaded_error": "server_is_overloaded", "rate_limit_error": "rate_limit_exceeded", "api_error": "server_error",
	}[r.StreamError], r.StreamError)
	return fmt.Sprintf(`{"code":%s,"message":"played back"}`, quote(code))
}

func (r Reply) isCutOff() bool {
	return r.Stop == "max_tokens" || r.Stop == "model_context_window_exceeded"
}

// allInput is how OpenAI counts: with what was read from or written to the cache.
func (u Usage) allInput() int64 { return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens }

// add appends to the last message if that is the same side's.
func (p *prompt) add(role string, blocks ...block) {
	if n := len(p.Messages); n == 0 || p.Messages[n-1].Role != role {
		p.Messages = append(p.Messages, message{Role: role})
	}
	last := &p.Messages[len(p.Messages)-1]
	last.Content = append(last.Content, blocks...)
}

// checkConverted holds what OpenAI's two APIs both require.
func (p prompt) checkConverted(maxIDLength int) error {
	switch {
	case p.Model == "":
		return errors.New("model is required")
	case !p.Stream:
		return errors.New("stream: playback serves only streams")
	case len(p.Messages) == 0:
		return errors.New("there is no input")
	}
	var ids []string
	for _, b := range p.blocks() {
		switch {
		case b.Type != "function" && b.Type != "tool_use":
		case !identifier.MatchString(b.Name):
			return fmt.Errorf("invalid function name %q: it must match %s", b.Name, identifier)
		case b.Type == "function":
		case b.ID == "" || len(b.ID) > maxIDLength || slices.Contains(ids, b.ID):
			return fmt.Errorf("invalid call id %q: it must be unique, and have 1 to %d characters", b.ID, maxIDLength)
		default:
			ids = append(ids, b.ID)
		}
	}
	_, badMedia := content(p.blocks()).media()
	return cmp.Or(badMedia, p.checkPairs())
}
