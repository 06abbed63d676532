package claude

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"coppice/agents/internal/chat"
)

func TestClassify(t *testing.T) {
	t.Parallel()
	answer := func(status int, retryAfter, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	for name, tt := range map[string]struct {
		handler http.HandlerFunc
		fault   chat.Fault
		pause   time.Duration
	}{
		"rate limit":      {answer(429, "20", `{"error":{"type":"rate_limit_error"}}`), chat.Busy, 20 * time.Second},
		"date gone by":    {answer(529, "Mon, 02 Jan 2006 15:04:05 GMT", ""), chat.Busy, 0},
		"spend limit":     {answer(429, "", `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`), chat.Fatal, 0},
		"proxy's page":    {answer(502, "soon", "<html>"), chat.Transient, 0},
		"body too large":  {answer(413, "", ""), chat.TooLong, 0},
		"connection lost": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, chat.Transient, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(tt.handler)
			defer server.Close()
			endpoint, err := FindEndpoint([]string{"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=dummy"})
			if err != nil {
				t.Fatal(err)
			}
			_, err = New("model", endpoint, server.Client(), time.Minute).Ask(t.Context(), chat.Request{})
			if got, ok := errors.AsType[*chat.Error](err); !ok || got.Fault != tt.fault || got.RetryAfter != tt.pause {
				t.Errorf("got %#v", err)
			}
		})
	}
}
