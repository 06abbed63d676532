package gpt

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"coppice/agents/internal/wire"
	"coppice/internal/lazy"
)

const maxErrorBytes = 64 << 10

// refuse reads errors before the SDK does, which knows only OpenAI's own form of them.
func refuse(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(r)
	if err != nil {
		return response, err
	}
	unstreamed := wire.Unstreamed(response)
	if response.StatusCode == http.StatusOK && unstreamed == nil {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status says enough without it
	if unstreamed != nil && !gjson.GetBytes(body, "error").IsObject() {
		return nil, unstreamed
	}
	refusal := readRefusal(response.StatusCode, string(body))
	refusal.Header = response.Header
	return nil, refusal
}

// inStream returns err as a *wire.Refusal if it is the server's.
func inStream(err error) error {
	if event, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return readRefusal(http.StatusOK, string(event.Event.Data))
	}
	return err
}

// codeStatus is the status that an error under a 200 would have had.
var codeStatus = map[string]int{
	"rate_limit_exceeded": http.StatusTooManyRequests, "slow_down": http.StatusTooManyRequests, "server_is_overloaded": wire.StatusOverloaded,
	"invalid_prompt": http.StatusBadRequest, "invalid_request_error": http.StatusBadRequest,
	"context_length_exceeded": http.StatusBadRequest, "insufficient_quota": http.StatusTooManyRequests,
}

// tooLong is how servers that have no code for it say so.
var tooLong = lazy.Regexp(`(?i)maximum (context|model) length|exceeds? (the )?(available )?context|context size has been exceeded|prompt is too long`)

// readRefusal takes an error that is nested as OpenAI's, bare as vLLM's, or only text as Ollama's.
func readRefusal(status int, body string) *wire.Refusal {
	detail := gjson.Parse(body)
	if nested := detail.Get("error"); nested.Exists() {
		detail = nested
	}
	code, kind := detail.Get("code"), detail.Get("type").Str
	r := &wire.Refusal{Status: status, Message: body}
	if gjson.Valid(body) {
		r.Message = cmp.Or(detail.Get("message").Str, detail.Str, body)
	}
	if stands := codeStatus[code.Str]; status == http.StatusOK || stands == wire.StatusOverloaded {
		r.Status = cmp.Or(stands, int(code.Num), codeStatus[kind], http.StatusInternalServerError)
	}
	r.OutOfCredit = code.Str == "insufficient_quota" || kind == "insufficient_quota"
	r.TooLong = code.Str == "context_length_exceeded" || kind == "exceed_context_size_error" || tooLong().MatchString(r.Message) ||
		r.Status == http.StatusTooManyRequests && strings.HasPrefix(r.Message, "Request too large") // for any one minute's allowance
	return r
}
