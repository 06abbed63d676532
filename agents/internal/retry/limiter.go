package retry

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxBackoff    = time.Minute
	maxRetryAfter = 5 * time.Minute
)

// Limiter pauses all the users of one provider when any of them finds it busy.
type Limiter struct {
	firstPause time.Duration

	mu      sync.Mutex
	until   time.Time
	backoff *backoff.ExponentialBackOff
}

// NewLimiter returns a limiter whose pauses grow from about firstPause.
func NewLimiter(firstPause time.Duration) *Limiter {
	return &Limiter{firstPause: firstPause, backoff: newBackoff(firstPause)}
}

func newBackoff(first time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: maxBackoff, Multiplier: 2, RandomizationFactor: 0.25}
}

// pause holds everyone back, for at least as long as was asked. Refusals that
// arrive during a pause were sent before it, so they do not grow the backoff.
func (l *Limiter) pause(asked time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	length := min(asked, maxRetryAfter)
	if length == 0 && !now.Before(l.until) {
		length = l.backoff.NextBackOff()
	}
	if end := now.Add(length); end.After(l.until) {
		l.until = end
	}
}

func (l *Limiter) succeeded() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backoff.Reset()
}

func (l *Limiter) remaining() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Until(l.until)
}

// wait returns when no pause is in force. Waiters leave spread out, not as a herd.
func (l *Limiter) wait(ctx context.Context, waiting func(time.Duration)) error {
	for left := l.remaining(); left > 0; left = l.remaining() {
		waiting(left)
		if err := sleep(ctx, left+rand.N(left/4+1)); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
