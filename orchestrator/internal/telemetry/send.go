package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"coppice/internal/proc"
)

const (
	// maxUnsent bounds the memory that a dead collector costs.
	maxUnsent = 20_000
	maxBatch  = 1000
	sendEvery = time.Second
	sendLimit = 10 * time.Second
	// lastCall is how long a daemon's end waits for the collector.
	lastCall = 2 * time.Second
)

// errRefused marks an answer that the same spans would get again.
var errRefused = errors.New("the collector refused the spans")

func (r *Recorder) keepSending(closing context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(closing))
	defer cancel()
	context.AfterFunc(closing, func() { time.AfterFunc(lastCall, cancel) })
	for pause := sendEvery; closing.Err() == nil; {
		select {
		case <-closing.Done():
		case <-time.After(pause):
		}
		if pause = min(2*pause, time.Minute); r.flush(ctx) {
			pause = sendEvery
		}
	}
	r.flush(ctx) // what came during the last request
}

// flush sends until nothing is left, or returns false when the collector should be tried later.
func (r *Recorder) flush(ctx context.Context) bool {
	for {
		r.mu.Lock()
		endpoint, size := r.endpoint, min(len(r.unsent), maxBatch)
		batch := slices.Clone(r.unsent[:size])
		r.unsent = slices.Delete(r.unsent, 0, size)
		r.mu.Unlock()
		if size == 0 {
			return true
		}
		err := r.post(ctx, endpoint, batch)
		if err != nil && !r.sendFailed {
			r.Log.Print("send traces: ", err)
		}
		r.sendFailed = err != nil
		again := err != nil && !errors.Is(err, errRefused)
		r.mu.Lock()
		if again && r.endpoint != "" {
			r.unsent = append(batch, r.unsent...)
		} else if err != nil {
			r.counts.dropped.add(float64(size))
		}
		r.mu.Unlock()
		if again {
			return false
		}
	}
}

func (r *Recorder) post(ctx context.Context, endpoint string, spans []span) error {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	const path = "/v1/traces"
	address := strings.TrimSuffix(strings.TrimRight(endpoint, "/"), path) + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(r.encode(spans)))
	if err != nil {
		return err
	}
	request.Header = headers(r.Env)
	response, err := http.DefaultTransport.RoundTrip(request) // a redirect would take the headers elsewhere
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection serves again
	switch code := response.StatusCode; code {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fmt.Errorf("the collector is busy: status %d", code)
	default:
		if code/100 != 2 {
			return fmt.Errorf("%w: status %d", errRefused, code)
		}
		return nil
	}
}

func headers(env []string) http.Header {
	header := http.Header{}
	for pair := range strings.SplitSeq(cmp.Or(proc.Getenv(env, "OTEL_EXPORTER_OTLP_TRACES_HEADERS"), proc.Getenv(env, "OTEL_EXPORTER_OTLP_HEADERS")), ",") {
		name, encoded, found := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(encoded); found && err == nil {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	header.Set("Content-Type", "application/json")
	return header
}

func (r *Recorder) encode(spans []span) []byte {
	resource, _ := json.Marshal(withoutEmpty( // text and finite numbers always encode
		text("service.name", cmp.Or(proc.Getenv(r.Env, "OTEL_SERVICE_NAME"), "coppice")),
		text("service.version", r.Version), text("coppice.repository", r.Repository)))
	list, _ := json.Marshal(spans)
	return fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":%s},"scopeSpans":[{"scope":{"name":"coppice"},"spans":%s}]}]}`, resource, list)
}
