package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tidwall/gjson"

	"coppice/internal/proc"
)

const (
	// maxUnsent bounds the memory that a dead collector costs.
	maxUnsent = 20_000
	maxBatch  = 1000
	sendEvery = time.Second
	sendLimit = 10 * time.Second
	// maxPause bounds how long a collector can ask to be left alone.
	maxPause = 10 * time.Minute
	// lastCall is how long a daemon's end waits for the collector.
	lastCall = 2 * time.Second
)

func (r *Recorder) keepSending(closing context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(closing))
	defer cancel()
	context.AfterFunc(closing, func() { time.AfterFunc(lastCall, cancel) })
	retries := &backoff.ExponentialBackOff{InitialInterval: sendEvery, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: time.Minute}
	for pause := sendEvery; closing.Err() == nil; {
		select {
		case <-closing.Done():
		case <-time.After(pause):
		}
		if last := r.flush(ctx); last.again {
			pause = max(retries.NextBackOff(), min(last.after, maxPause))
		} else {
			pause = sendEvery
			retries.Reset()
		}
	}
	r.flush(ctx) // what came during the last request
}

// answer is what became of one batch.
type answer struct {
	err error
	// rejected counts the spans that the collector will never take.
	rejected int
	// again asks for the batch to be repeated, but not before after has passed.
	again bool
	after time.Duration
}

// flush sends until nothing is left, or the collector is to be tried later.
func (r *Recorder) flush(ctx context.Context) (last answer) {
	for !last.again {
		r.mu.Lock()
		endpoint, size := r.endpoint, min(len(r.unsent), maxBatch)
		batch := slices.Clone(r.unsent[:size])
		r.unsent = slices.Delete(r.unsent, 0, size)
		r.mu.Unlock()
		if size == 0 {
			break
		}
		if last = r.post(ctx, endpoint, batch); last.err != nil && !r.sendFailed {
			r.Log.Print("send traces: ", last.err)
		}
		r.sendFailed = last.err != nil
		r.mu.Lock()
		if r.counts.dropped.add(float64(last.rejected)); last.again && r.endpoint != "" {
			r.unsent = append(batch, r.unsent...)
		}
		r.mu.Unlock()
	}
	return last
}

func (r *Recorder) post(ctx context.Context, endpoint string, spans []span) answer {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	const path = "/v1/traces"
	address := strings.TrimSuffix(strings.TrimRight(endpoint, "/"), path) + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(r.encode(spans)))
	if err != nil {
		return answer{err: err, rejected: len(spans)}
	}
	request.Header.Set("User-Agent", "coppice/"+r.Version)
	for name, value := range pairs(cmp.Or(proc.Getenv(r.Env, "OTEL_EXPORTER_OTLP_TRACES_HEADERS"), proc.Getenv(r.Env, "OTEL_EXPORTER_OTLP_HEADERS"))) {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultTransport.RoundTrip(request) // a redirect would take the headers elsewhere
	if err != nil {
		return answer{err: err, again: true}
	}
	defer func() { _ = response.Body.Close() }()
	return readAnswer(response, len(spans))
}

func readAnswer(response *http.Response, sent int) answer {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // without it, the status serves
	code := response.StatusCode
	switch {
	case slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, code):
		return answer{err: fmt.Errorf("the collector is busy: status %d", code), again: true, after: retryAfter(response.Header.Get("Retry-After"))}
	case code/100 != 2:
		return answer{err: fmt.Errorf("the collector refused the spans: status %d %.200q", code, gjson.GetBytes(body, "message").Str), rejected: sent}
	}
	partial := gjson.GetBytes(body, "partialSuccess")
	if rejected := min(int(partial.Get("rejectedSpans").Int()), sent); rejected > 0 {
		return answer{err: fmt.Errorf("the collector refused %d of %d spans: %.200q", rejected, sent, partial.Get("errorMessage").Str), rejected: rejected}
	}
	return answer{}
}

// retryAfter reads seconds or a date. Anything else asks for no wait.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	wait, _ := time.ParseDuration(header + "s")
	return wait
}

// pairs reads a variable of OpenTelemetry's: NAME=value, with commas between and values escaped as in a URL.
func pairs(list string) map[string]string {
	values := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		name, encoded, found := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(strings.TrimSpace(encoded)); found && err == nil && strings.TrimSpace(name) != "" {
			values[strings.TrimSpace(name)] = value
		}
	}
	return values
}

func (r *Recorder) encode(spans []span) []byte {
	values := map[string]string{"service.name": "coppice", "service.version": r.Version, "coppice.repository": r.Repository}
	maps.Copy(values, pairs(proc.Getenv(r.Env, "OTEL_RESOURCE_ATTRIBUTES")))
	values["service.name"] = cmp.Or(proc.Getenv(r.Env, "OTEL_SERVICE_NAME"), values["service.name"])
	var attributes []attribute
	for _, key := range slices.Sorted(maps.Keys(values)) {
		attributes = append(attributes, text(key, values[key]))
	}
	resource, _ := json.Marshal(withoutEmpty(attributes...)) // text and finite numbers always encode
	list, _ := json.Marshal(spans)
	return fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":%s},"scopeSpans":[{"scope":{"name":"coppice"},"spans":%s}]}]}`, resource, list)
}
