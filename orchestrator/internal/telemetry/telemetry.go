// Package telemetry turns the engine's events into Prometheus metrics and OpenTelemetry
// traces. It passes on ids, statuses, times and amounts, and never an event's text.
package telemetry

import (
	"context"
	"log"
	"sync"
	"time"

	"coppice/configs"
	"coppice/orchestrator/internal/httpport"
)

// Options describes the daemon.
type Options struct {
	// Env may hold OpenTelemetry's variables for headers and the resource.
	Env                 []string
	Repository, Version string
	Log                 *log.Logger
}

// Recorder always counts, and tells nobody until it is configured to.
// Its lock is never held while the network is waited for.
type Recorder struct {
	Options
	stop    context.CancelFunc
	sending sync.WaitGroup
	port    httpport.Port

	mu      sync.Mutex
	runs    map[string]*openRun
	counts  counts
	scraped time.Time
	// endpoint is "" while traces are off.
	endpoint string
	unsent   []span
	// sendFailed keeps the log from saying the same every second.
	sendFailed bool
}

// Start returns a recorder, which the caller closes.
func Start(o Options) *Recorder {
	ctx, stop := context.WithCancel(context.Background())
	r := &Recorder{Options: o, stop: stop, runs: map[string]*openRun{}, counts: newCounts()}
	r.port = httpport.Port{What: "metrics", Handler: r.handler(), Log: o.Log}
	r.sending.Go(func() { r.keepSending(ctx) })
	return r
}

// Configure follows the configuration, and tries again for a port that was taken. Calls must not overlap.
func (r *Recorder) Configure(config configs.Config) {
	r.mu.Lock()
	if r.endpoint = config.Traces.Endpoint; r.endpoint == "" {
		r.unsent = nil
	}
	r.mu.Unlock()
	r.port.Follow(config.Metrics.Listen)
}

// Close stops listening, and gives the last spans a moment to leave.
func (r *Recorder) Close() {
	r.port.Close()
	r.stop()
	r.sending.Wait()
}
