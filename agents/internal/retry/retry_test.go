package retry

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"coppice/agents/internal/chat"
)

// flaky fails as told, then succeeds, and notes when it was asked.
type flaky struct {
	chat.Model
	failures []chat.Error
	asked    []time.Time
}

func (f *flaky) Ask(context.Context, chat.Request) (chat.Entry, error) {
	f.asked = append(f.asked, time.Now())
	reply := chat.Entry{Usage: chat.Usage{InputTokens: 1}}
	if n := len(f.asked); n <= len(f.failures) {
		return reply, &f.failures[n-1]
	}
	return reply, nil
}

func ask(ctx context.Context, l *Limiter, f *flaky) (chat.Entry, error) {
	return Model{Model: f, Limiter: l, Report: func(string) {}}.Ask(ctx, chat.Request{})
}

func TestAttempts(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		fault           chat.Fault
		failures, asked int
	}{
		{chat.Busy, 100, 101}, {chat.Transient, 7, 8}, {chat.Transient, 100, 8}, {chat.Fatal, 1, 1}, {chat.TooLong, 1, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			model := &flaky{failures: slices.Repeat([]chat.Error{{Fault: tt.fault}}, tt.failures)}
			reply, err := ask(t.Context(), NewLimiter(time.Second), model)
			_, failed := errors.AsType[*chat.Error](err)
			if len(model.asked) != tt.asked || failed != (tt.asked <= tt.failures) || reply.Usage.InputTokens != int64(tt.asked) {
				t.Errorf("%+v: asked %d times, used %+v, error %v", tt, len(model.asked), reply.Usage, err)
			}
		})
	}
}

func TestOneRefusalPausesEverybody(t *testing.T) {
	t.Parallel()
	for asked, want := range map[time.Duration]time.Duration{20 * time.Second: 20 * time.Second, 24 * time.Hour: maxRetryAfter} {
		synctest.Test(t, func(t *testing.T) {
			limiter, start := NewLimiter(time.Second), time.Now()
			models := []*flaky{{failures: []chat.Error{{Fault: chat.Busy, RetryAfter: asked}}}, {}, {}}
			var all sync.WaitGroup
			for _, model := range models {
				all.Go(func() {
					if _, err := ask(t.Context(), limiter, model); err != nil {
						t.Error(err)
					}
				})
				synctest.Wait()
			}
			all.Wait()
			for i, model := range models {
				if waited := model.asked[len(model.asked)-1].Sub(start); waited < want || waited > want*5/4 {
					t.Errorf("agent %d waited %v, want about %v", i, waited, want)
				}
			}
		})
	}
}

func TestBackoffGrowsOncePerPause(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		limiter := NewLimiter(time.Second)
		expect := func(want time.Duration) {
			t.Helper()
			for range 50 {
				limiter.pause(0)
			}
			if got := limiter.remaining(); got < want*3/4 || got > want*5/4+1 {
				t.Errorf("paused for %v, want about %v", got, want)
			}
			time.Sleep(limiter.remaining())
		}
		expect(time.Second)
		expect(2 * time.Second)
		limiter.succeeded()
		expect(time.Second)
	})
}

func TestStopEndsAPause(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		stopped := errors.New("stopped")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, stopped)
		defer cancel()
		var activity string
		_, err := Model{
			Model:   &flaky{failures: []chat.Error{{Fault: chat.Busy, RetryAfter: time.Minute}}},
			Limiter: NewLimiter(time.Second),
			Report:  func(now string) { activity = now },
		}.Ask(ctx, chat.Request{})
		if !errors.Is(err, stopped) || activity != "rate limited, 60 s" {
			t.Errorf("got %v while %q", err, activity)
		}
	})
}
