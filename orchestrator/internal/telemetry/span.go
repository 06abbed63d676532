package telemetry

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"coppice/orchestrator/internal/record"
)

// span is one in OTLP's JSON encoding, which has ids in hex and 64-bit numbers in quotes.
type span struct {
	TraceID      string      `json:"traceId"`
	SpanID       spanID      `json:"spanId"`
	ParentSpanID spanID      `json:"parentSpanId,omitempty"`
	Name         string      `json:"name"`
	Kind         int         `json:"kind"`
	Start        int64       `json:"startTimeUnixNano,string"`
	End          int64       `json:"endTimeUnixNano,string"`
	Attributes   []attribute `json:"attributes"`
	Status       spanStatus  `json:"status,omitzero"`
}

type spanID string

type spanStatus struct {
	Code    int    `json:"code"`
	Message string `json:"message,omitempty"`
}

// OTLP's numbers for a span's kind and status.
const (
	kindInternal = 1
	codeError    = 2
)

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

type value struct {
	Text   string   `json:"stringValue,omitempty"`
	Number *int64   `json:"intValue,string,omitempty"`
	Amount *float64 `json:"doubleValue,omitempty"`
}

func text[T ~string](key string, v T) attribute { return attribute{key, value{Text: string(v)}} }
func number(key string, v int64) attribute      { return attribute{key, value{Number: &v}} }
func amount(key string, v float64) attribute    { return attribute{key, value{Amount: &v}} }

func withoutEmpty(attributes ...attribute) []attribute {
	return slices.DeleteFunc(attributes, func(a attribute) bool { return a.Value == value{} })
}

func statusOf(e record.Event) spanStatus {
	if e.Status != record.Failed {
		return spanStatus{}
	}
	return spanStatus{Code: codeError, Message: string(e.Reason)}
}

// derive makes an id from what is stored, so that the next daemon carries on the same trace.
func (run *openRun) derive(bytes int, name string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", run.ID, run.Activated.UnixMilli(), name))
	return fmt.Sprintf("%x", sum[:bytes])
}

func (run *openRun) rootSpan() spanID { return spanID(run.derive(8, "run")) }

func (run *openRun) taskSpan(id string) spanID {
	return spanID(run.derive(8, fmt.Sprint(run.endings[id], " ", id)))
}

func newSpanID() spanID { return spanID(fmt.Sprintf("%016x", rand.Uint64())) }

// emit queues a span that has ended.
func (r *Recorder) emit(run *openRun, s span, start, end time.Time, attributes ...attribute) {
	if r.endpoint == "" {
		return
	}
	if len(r.unsent) >= maxUnsent {
		r.counts.dropped.add(1)
		return
	}
	s.TraceID, s.Kind, s.Start, s.End = run.derive(16, "trace"), kindInternal, start.UnixNano(), end.UnixNano()
	s.Attributes = withoutEmpty(append(attributes, text("coppice.run", run.ID))...)
	r.unsent = append(r.unsent, s)
}
