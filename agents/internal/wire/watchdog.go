package wire

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Watchdog ends a request whose response has gone silent. It watches bytes, because the SDKs hide pings.
type Watchdog struct {
	body     io.ReadCloser
	timer    *time.Timer
	patience time.Duration
	cancel   context.CancelCauseFunc
}

// Watch returns the context for one request. The caller must call Stop.
func Watch(ctx context.Context, patience time.Duration) (context.Context, *Watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	stalled := func() { cancel(fmt.Errorf("the reply stalled for %v", patience)) }
	return ctx, &Watchdog{timer: time.AfterFunc(patience, stalled), patience: patience, cancel: cancel}
}

// Middleware fits both SDKs.
func (w *Watchdog) Middleware(r *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	response, err := next(r)
	if err == nil {
		w.body, response.Body = response.Body, watchedBody{w}
	}
	return response, err
}

// Hurry says that the reply is whole. Reading on to the end lets the
// connection be used again, which is worth only a short wait.
func (w *Watchdog) Hurry() { w.patience = min(w.patience, time.Second) }

// Stop ends the request.
func (w *Watchdog) Stop() {
	w.timer.Stop()
	w.cancel(nil)
}

type watchedBody struct{ dog *Watchdog }

func (b watchedBody) Read(p []byte) (int, error) {
	b.dog.timer.Reset(b.dog.patience)
	return b.dog.body.Read(p)
}

func (b watchedBody) Close() error { return b.dog.body.Close() }
