package claude

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/shared"

	"coppice/agents/internal/wire"
)

// streamStatus is the status that an error in mid-stream, which comes under a 200, would have had.
var streamStatus = map[shared.ErrorType]int{
	shared.ErrorTypeInvalidRequestError: http.StatusBadRequest,
	shared.ErrorTypeAuthenticationError: http.StatusUnauthorized,
	shared.ErrorTypeBillingError:        http.StatusPaymentRequired,
	shared.ErrorTypePermissionError:     http.StatusForbidden,
	shared.ErrorTypeNotFoundError:       http.StatusNotFound,
	shared.ErrorTypeRateLimitError:      http.StatusTooManyRequests,
	shared.ErrorTypeOverloadedError:     wire.StatusOverloaded,
}

// refusal returns err as a *wire.Refusal if it is the server's.
func refusal(err error) error {
	api, ok := errors.AsType[*anthropic.Error](err)
	if !ok {
		return err
	}
	r := &wire.Refusal{
		Status: api.StatusCode, Message: cmp.Or(api.Message, api.RawJSON()),
		OutOfCredit: strings.HasSuffix(string(api.ErrorCode()), "spend_limit_reached"),
		TooLong: strings.Contains(api.Message, "prompt is too long") || strings.Contains(api.Message, "exceed context limit") ||
			api.Type() == "exceed_context_size_error", // llama.cpp's
	}
	if r.Status == http.StatusOK {
		r.Status = cmp.Or(streamStatus[api.Type()], http.StatusInternalServerError)
	}
	if api.Response != nil {
		r.Header = api.Response.Header
	}
	return r
}

// wantStream refuses what the SDK would take for a stream that has ended early.
func wantStream(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(r)
	if err != nil {
		return response, err
	}
	if refusal := wire.Unstreamed(response); refusal != nil {
		_ = response.Body.Close() // it was not even read
		return nil, refusal
	}
	return response, nil
}
