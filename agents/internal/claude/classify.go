package claude

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/shared"

	"coppice/agents/internal/chat"
)

const (
	statusOverloaded = 529
	maxMessageBytes  = 500 // a proxy may answer with a whole page
)

// streamStatus is the status that an error in mid-stream, which comes under a 200, would have had.
var streamStatus = map[shared.ErrorType]int{
	shared.ErrorTypeInvalidRequestError: http.StatusBadRequest,
	shared.ErrorTypeAuthenticationError: http.StatusUnauthorized,
	shared.ErrorTypeBillingError:        http.StatusPaymentRequired,
	shared.ErrorTypePermissionError:     http.StatusForbidden,
	shared.ErrorTypeNotFoundError:       http.StatusNotFound,
	shared.ErrorTypeRateLimitError:      http.StatusTooManyRequests,
	shared.ErrorTypeOverloadedError:     statusOverloaded,
}

func (m *Model) classify(err error) *chat.Error {
	failure := &chat.Error{Model: m.id, Fault: chat.Transient, Message: err.Error()}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		failure.Fault = chat.Fatal
	}
	api, ok := errors.AsType[*anthropic.Error](err)
	if !ok {
		return failure
	}
	status := api.StatusCode
	if status == http.StatusOK {
		status = cmp.Or(streamStatus[api.Type()], http.StatusInternalServerError)
	}
	failure.Fault = fault(status, api)
	failure.Message = fmt.Sprintf("%s (HTTP %d)", chat.Clip(cmp.Or(api.Message, api.RawJSON(), "no reason given"), maxMessageBytes), status)
	switch status {
	case http.StatusUnauthorized:
		failure.Message += "; check " + m.keyVariable
	case http.StatusNotFound:
		failure.Message += "; check the model's id, and ANTHROPIC_BASE_URL if it is set"
	}
	if api.Response != nil {
		failure.RetryAfter = retryAfter(api.Response.Header.Get("Retry-After"))
	}
	return failure
}

func fault(status int, api *anthropic.Error) chat.Fault {
	switch {
	case strings.HasSuffix(string(api.ErrorCode()), "spend_limit_reached"):
		return chat.Fatal // no pause is long enough
	case status == http.StatusTooManyRequests, status == statusOverloaded:
		return chat.Busy
	case status == http.StatusRequestEntityTooLarge,
		strings.Contains(api.Message, "prompt is too long"), strings.Contains(api.Message, "exceed context limit"):
		return chat.TooLong
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return chat.Transient
	}
	return chat.Fatal
}

// retryAfter reads seconds or a date.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	pause, _ := time.ParseDuration(header + "s") // zero leaves the pause to the caller
	return max(0, pause)
}
