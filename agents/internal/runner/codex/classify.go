package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
)

const invalidRequest = -32600

type turn struct {
	ID, Status string
	Error      turnError
}

type turnError struct {
	Message string
	// Info is a name, or an object whose one field holds an HTTP status.
	Info json.RawMessage `json:"codexErrorInfo"`
}

type rateLimits struct{ Primary, Secondary window }

type window struct {
	UsedPercent float64
	ResetsAt    int64
}

// reset returns when the last of the windows that are used up ends, if any is.
func (l rateLimits) reset() (reset time.Time) {
	for _, w := range []window{l.Primary, l.Secondary} {
		if end := time.Unix(w.ResetsAt, 0); w.UsedPercent >= 100 && w.ResetsAt > 0 && end.After(reset) {
			reset = end
		}
	}
	return reset
}

func (s *session) outcome(end turn) error {
	if end.Status == "completed" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return classify(end, s.limits)
}

func classify(end turn, limits rateLimits) *runner.Error {
	message, name, status := cmp.Or(end.Error.Message, "its turn was "+end.Status), rpc.Decode[string](end.Error.Info), 0
	for _, detail := range rpc.Decode[map[string]struct{ HTTPStatusCode int }](end.Error.Info) {
		status = detail.HTTPStatusCode
	}
	switch {
	case name == "unauthorized", status == http.StatusUnauthorized:
		return loggedOut(message)
	case name == "usageLimitExceeded", name == "rateLimitExceeded", name == "serverOverloaded", status == http.StatusTooManyRequests:
		return &runner.Error{Fault: runner.Limited, Message: message, Reset: limits.reset()}
	}
	return &runner.Error{Message: message}
}

func loggedOut(why string) *runner.Error {
	return &runner.Error{Fault: runner.LoggedOut, Message: why + "; log in with `codex login`"}
}

// refused puts an error that Codex answered with in its own words.
func refused(err error) error {
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
		return &runner.Error{Message: refusal.Message}
	}
	return err
}
