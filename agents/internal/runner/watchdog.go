package runner

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Watchdog ends a turn whose program has gone silent.
type Watchdog struct {
	limit time.Duration

	mu    sync.Mutex
	timer *time.Timer
	holds int
}

// Watch returns a context that ends, with an *Error, when the watchdog has not been fed for limit.
func Watch(ctx context.Context, limit time.Duration) (context.Context, *Watchdog, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &Watchdog{limit: limit, timer: time.AfterFunc(limit, func() {
		cancel(&Error{Fault: Silent, Message: fmt.Sprintf("it printed nothing for %s, and was ended", limit)})
	})}
	return ctx, w, func() {
		w.Hold()
		cancel(nil)
	}
}

// Hold stops the clock until release is called.
func (w *Watchdog) Hold() (release func()) {
	w.adjust(1)
	return sync.OnceFunc(func() { w.adjust(-1) })
}

func (w *Watchdog) adjust(moreHolds int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holds += moreHolds; w.holds > 0 {
		w.timer.Stop()
	} else {
		w.timer.Reset(w.limit)
	}
}

// Write feeds the watchdog, so that it can be given a copy of a program's output.
func (w *Watchdog) Write(p []byte) (int, error) {
	w.adjust(0)
	return len(p), nil
}
