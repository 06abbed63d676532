package orchestrator

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"coppice/internal/playback"
)

type collectedSpan struct {
	TraceID, SpanID, ParentSpanID, Name string
	Attributes                          []struct {
		Key   string
		Value struct{ StringValue string }
	}
}

// label names a task's span after the task.
func (s collectedSpan) label() string {
	for _, a := range s.Attributes {
		if s.Name == "task" && a.Key == "coppice.task" {
			return "task " + a.Value.StringValue
		}
	}
	return s.Name
}

// collector is busy at its first request, and keeps the spans of the others.
type collector struct {
	mu     sync.Mutex
	asked  bool
	bodies strings.Builder
	spans  []collectedSpan
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var request struct {
		ResourceSpans [1]struct {
			ScopeSpans [1]struct{ Spans []collectedSpan }
		}
	}
	switch body, _ := io.ReadAll(r.Body); {
	case !c.asked:
		c.asked = true
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path != "/v1/traces" || r.Header.Get("Authorization") != "Bearer sesame" || json.Unmarshal(body, &request) != nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		c.bodies.Write(body)
		c.spans = append(c.spans, request.ResourceSpans[0].ScopeSpans[0].Spans...)
	}
}

func (c *collector) has(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.spans, func(s collectedSpan) bool { return s.Name == name })
}

func (s *served) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); <-time.After(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("waited in vain for ", what)
		}
	}
}

func (s *served) startTasks(request Request, text string) string {
	s.t.Helper()
	request.File = filepath.Join(s.t.TempDir(), "tasks.yaml")
	s.check(os.WriteFile(request.File, []byte(text), 0o600))
	run, err := s.Start(s.t.Context(), request)
	s.check(err)
	return run
}

// daemonLog passes on where the metrics are served.
type daemonLog chan string

func (l daemonLog) Write(line []byte) (int, error) {
	if _, address, found := strings.Cut(string(line), "metrics are served at "); found {
		l <- strings.TrimSpace(address)
	}
	return len(line), nil
}

// serveMetrics starts a daemon, and returns a function that scrapes it.
func (s *served) serveMetrics() func() string {
	s.t.Helper()
	s.stop()
	ctx, cancel := context.WithCancel(context.Background())
	ended, addresses := make(chan error, 1), make(daemonLog, 1)
	go func() { ended <- s.Serve(ctx, ServeOptions{Log: addresses}) }()
	s.stop = func() {
		s.link.drop(nil)
		cancel()
		s.check(<-ended)
	}
	s.until("the daemon", func() bool { daemon, _ := s.Daemon(ctx); return daemon.Running && len(addresses) > 0 })
	address := <-addresses
	return func() string {
		response, err := http.Get(address + "/metrics")
		s.check(err)
		defer func() { _ = response.Body.Close() }()
		page, err := io.ReadAll(response.Body)
		s.check(err)
		return string(page)
	}
}

func TestARunIsOneTraceAndIsCountedAcrossARestart(t *testing.T) {
	t.Parallel()
	c := &collector{}
	server := httptest.NewServer(c)
	defer server.Close()
	model, err := playback.Start(func(playback.Request) playback.Reply { return playback.Reply{Text: "private answer"} })
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	s := newServed(t, append(model.Env(), "COPPICE_METRICS_LISTEN=0", "COPPICE_TRACES_ENDPOINT="+server.URL,
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20sesame", "COPPICE_GATE=echo private output")...)
	scrape := s.serveMetrics()
	expect := func(samples ...string) {
		t.Helper()
		page := scrape()
		for _, sample := range samples {
			if !strings.Contains(page, "\ncoppice_"+sample+"\n") || strings.Contains(page, "private") {
				t.Fatalf("want %s, and nothing private, in:\n%s", sample, page)
			}
		}
	}
	run := s.startTasks(Request{Review: true}, `[{id: think, prompt: private prompt}, {id: write, needs: think, run: touch private},
		{id: fail, needs: write, run: echo private; false}]`)
	var inbox []InboxEntry
	s.until("the review", func() bool { inbox, _ = s.Inbox(t.Context()); return len(inbox) == 1 })
	expect("runs_active 1", "inbox_waiting 1", `tasks_total{status="done"} 1`, `tasks_active{status="waiting"} 1`,
		`tasks_total{status="failed",reason="command"} 0`)
	if strings.Contains(scrape(), `{kind="output"} 0`) {
		t.Error("no tokens were counted")
	}
	s.until("the first spans", func() bool { return c.has("task") })

	scrape = s.serveMetrics()
	expect("runs_active 1", "inbox_waiting 1", `tasks_active{status="pending"} 1`)
	s.check(s.Approve(t.Context(), inbox[0].ID, Once))
	_, err = s.Wait(t.Context(), run, func(Run) {})
	s.check(err)
	expect("runs_active 0", "inbox_waiting 0", `runs_total{status="failed"} 1`, `tasks_total{status="failed",reason="command"} 1`,
		`gate_runs_total{status="passed"} 1`, `gate_duration_seconds_bucket{le="+Inf"} 1`, `inbox_settled_total{status="approved"} 1`,
		`tokens_total{kind="output"} 0`)
	s.until("the run's span", func() bool { return c.has("run") })

	c.mu.Lock()
	defer c.mu.Unlock()
	names := map[string]string{}
	for _, span := range c.spans {
		if names[span.SpanID] != "" || span.TraceID != c.spans[0].TraceID {
			t.Errorf("%v came twice, or is in another trace", span)
		}
		names[span.SpanID] = span.label()
	}
	var tree []string
	for _, span := range c.spans {
		tree = append(tree, names[span.ParentSpanID]+" > "+span.label())
	}
	for _, want := range []string{" > run", "run > gate", "run > task fail", "task think > running", "task write > running", "task write > waiting", "task write > queued"} {
		if !slices.Contains(tree, want) {
			t.Errorf("no %q in %q", want, tree)
		}
	}
	if strings.Contains(c.bodies.String(), "private") {
		t.Errorf("text has leaked: %s", &c.bodies)
	}
}

func TestASilentCollectorAndATakenPortHoldNothingUp(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	s := newServed(t, "COPPICE_METRICS_LISTEN="+silent.Addr().String(), "COPPICE_TRACES_ENDPOINT=http://"+silent.Addr().String()).restart()
	succeed := func() {
		ended, err := s.Wait(t.Context(), s.startTasks(Request{}, `[{id: a, run: "true"}]`), func(Run) {})
		if s.check(err); ended.Status != Succeeded {
			t.Fatal("the run ", ended.Status)
		}
	}
	succeed()
	unanswered, err := silent.Accept()
	s.check(err)
	defer func() { _ = unanswered.Close() }()
	succeed()
}
