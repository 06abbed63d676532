package trigger

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// The secret, body and signature are a known answer, so that the test does not sign as the code does.
const (
	secret    = "key"
	signed    = "The quick brown fox jumps over the lazy dog"
	signature = "sha256=f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8"
)

type fakeJobs struct{ seen sync.Map }

func (*fakeJobs) Token(job string) string {
	return map[string]string{"open": secret, "paused": secret, "broken": secret}[job]
}

func (f *fakeJobs) Deliver(_ context.Context, r Request) (Result, error) {
	switch r.Job {
	case "paused":
		return Result{Error: "paused"}, nil
	case "broken":
		return Result{}, errors.New("disk full")
	}
	_, seen := f.seen.LoadOrStore(r.Delivery, true)
	return Result{Run: "run", Repeated: seen && r.Delivery != ""}, nil
}

func TestRequests(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(Handler(&fakeJobs{}))
	defer server.Close()
	const bearer = "Authorization=Bearer " + secret
	for _, c := range []struct {
		name, job, headers, body string
		want                     int
	}{
		{"token", "open", bearer, "", 202},
		{"no id, so no repeat", "open", bearer, "", 202},
		{"an id", "open", bearer + ",Idempotency-Key=a.*", "", 202},
		{"its repeat", "open", bearer + ",Idempotency-Key=a.*", "", 200},
		{"signature", "open", signatureHeader + "=" + signature + ",X-GitHub-Delivery=1", signed, 202},
		{"redelivery", "open", signatureHeader + "=" + signature + ",X-GitHub-Delivery=1", signed, 200},
		{"ping", "broken", signatureHeader + "=" + signature + ",X-GitHub-Event=ping", signed, 200},
		{"other body", "open", signatureHeader + "=" + signature, signed + ".", 401},
		{"wrong token", "open", bearer + "x", "", 401},
		{"no token", "open", "Accept=*", "", 401},
		{"job without a token", "closed", "Authorization=Bearer ", "", 401},
		{"largest body", "open", bearer, strings.Repeat("x", MaxBody), 202},
		{"larger body", "open", bearer, strings.Repeat("x", MaxBody+1), 413},
		{"paused", "paused", bearer, "", 409},
		{"not stored", "broken", bearer, "", 503},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/jobs/"+c.job, strings.NewReader(c.body))
		if err != nil {
			t.Fatal(err)
		}
		for header := range strings.SplitSeq(c.headers, ",") {
			name, value, _ := strings.Cut(header, "=")
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%s: got %d, want %d", c.name, response.StatusCode, c.want)
		}
	}
}
