package telemetry

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"coppice/orchestrator/internal/record"
)

func newRecorder(env ...string) *Recorder {
	return &Recorder{Options: Options{Env: env, Log: log.New(io.Discard, "", 0)}, runs: map[string]*openRun{}, counts: newCounts()}
}

func TestWhatACollectorAnswers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, retryAfter, body, dropped string
		status, unsent                  int
		after                           time.Duration
	}{
		{name: "taken", status: 200, body: `{"partialSuccess":{}}`, dropped: "0"},
		{name: "partly taken", status: 200, body: `{"partialSuccess":{"rejectedSpans":"2","errorMessage":"too old"}}`, dropped: "2"},
		{name: "refused", status: 400, dropped: "3"},
		{name: "broken", status: 500, dropped: "3"},
		{name: "busy", status: 503, dropped: "0", unsent: 3},
		{name: "throttled", status: 429, retryAfter: "90", dropped: "0", unsent: 3, after: 90 * time.Second},
	} {
		collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		r := newRecorder()
		r.endpoint, r.unsent = collector.URL, make([]span, 3)
		last := r.flush(t.Context())
		collector.Close()
		if len(r.unsent) != c.unsent || last.after != c.after || !strings.Contains(string(r.scrape()), "\ncoppice_spans_dropped_total "+c.dropped+"\n") {
			t.Errorf("%s: %+v, with %d unsent; want %s dropped", c.name, last, len(r.unsent), c.dropped)
		}
	}
}

func TestTheResourceFollowsOpenTelemetrysVariables(t *testing.T) {
	t.Parallel()
	got := string(newRecorder("OTEL_RESOURCE_ATTRIBUTES=team = a%2Cb ,service.name=lower,odd", "OTEL_SERVICE_NAME=shop").encode(nil))
	if want := `[{"key":"service.name","value":{"stringValue":"shop"}},{"key":"team","value":{"stringValue":"a,b"}}]`; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s in it", got, want)
	}
}

func TestAJobsFailuresStartAtZero(t *testing.T) {
	t.Parallel()
	r := newRecorder()
	r.Stored(record.Run{}, record.Update{Run: record.Run{ID: "a", Status: record.Running, Job: "nightly"}})
	if page := string(r.scrape()); !strings.Contains(page, `coppice_runs_total{status="failed",job_name="nightly"} 0`) {
		t.Error(page)
	}
}
