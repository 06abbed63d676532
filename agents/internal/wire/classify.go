package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"time"

	"coppice/agents/internal/chat"
)

// StatusOverloaded is Anthropic's, and stands for any provider's overload.
const StatusOverloaded = 529

const maxMessageBytes = 500 // a proxy may answer with a whole page

// Refusal is a server's error. One in mid-stream has the status that it would have had before.
type Refusal struct {
	Status  int
	Message string
	Header  http.Header
	// TooLong and OutOfCredit are for the adapter to tell, since no status does.
	TooLong, OutOfCredit bool
}

func (r *Refusal) Error() string { return r.Message }

func (r *Refusal) fault() chat.Fault {
	switch {
	case r.OutOfCredit:
		return chat.Fatal // no pause is long enough
	case r.TooLong, r.Status == http.StatusRequestEntityTooLarge:
		return chat.TooLong
	case r.Status == http.StatusTooManyRequests, r.Status == StatusOverloaded:
		return chat.Busy
	case r.Status >= http.StatusInternalServerError, r.Status == http.StatusRequestTimeout, r.Status == http.StatusConflict:
		return chat.Transient
	}
	return chat.Fatal
}

// Unstreamed returns the refusal for a response that is neither a stream nor an error, or nil.
// The SDKs would read a redirect or a web page as a stream that has ended early.
func Unstreamed(response *http.Response) *Refusal {
	switch status, kind := response.StatusCode, response.Header.Get("Content-Type"); {
	case status >= http.StatusBadRequest:
	case status != http.StatusOK:
		return &Refusal{Status: status, Message: "the server answered with a redirect, or with nothing"}
	case strings.HasPrefix(kind, "text/html"), strings.HasPrefix(kind, "application/json"):
		return &Refusal{Status: status, Message: "the server answered with " + kind + ", not with a stream"}
	}
	return nil
}

func (l Link) refused(r *Refusal) *chat.Error {
	message := cmp.Or(strings.TrimSpace(r.Message), "no reason given")
	if key := l.Endpoint.Key; len(key) >= 8 { // some servers quote it, and errors are stored
		message = strings.ReplaceAll(message, key, "[key]")
	}
	message = fmt.Sprintf("%s (HTTP %d)", chat.Clip(message, maxMessageBytes), r.Status)
	switch {
	case r.Status == http.StatusUnauthorized && l.Endpoint.Key == "":
		message += "; name the variable that holds its key in providers." + l.Model.Provider.Name + ".key_variable"
	case r.Status == http.StatusUnauthorized:
		message += "; check " + l.Endpoint.KeyVariable
	case r.Status == http.StatusNotFound:
		message += "; check the model's id, and " + l.Endpoint.URLSource
	case r.Status < http.StatusBadRequest:
		message += "; check " + l.Endpoint.URLSource
	}
	return &chat.Error{Model: l.ID(), Fault: r.fault(), Message: message, RetryAfter: retryAfter(r.Header.Get("Retry-After"))}
}

func (l Link) unreached(err error) *chat.Error {
	failure := &chat.Error{Model: l.ID(), Fault: chat.Transient, Message: err.Error()}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		failure.Fault = chat.Fatal
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		failure.Message += "; start the server, or check " + l.Endpoint.URLSource
	}
	return failure
}

// retryAfter reads seconds or a date.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	pause, _ := time.ParseDuration(header + "s") // zero leaves the pause to the caller
	return max(0, pause)
}
