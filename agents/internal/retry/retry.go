// Package retry carries requests through rate limits, overloads and broken streams.
package retry

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"coppice/agents/internal/chat"
)

// maxAttempts bounds transient failures. A busy provider uses up none.
const maxAttempts = 8

// impatientAttempts bounds failures of any kind.
const impatientAttempts = 3

// Model is a chat.Model that asks again while that can help.
type Model struct {
	chat.Model
	Limiter *Limiter
	// Impatient gives up early, even on a busy provider, because another model can take over.
	Impatient bool
	// Report is told what is going on.
	Report func(activity string)
}

// Ask implements chat.Model. The usage that it returns is that of all attempts.
func (m Model) Ask(ctx context.Context, r chat.Request) (chat.Entry, error) {
	var used chat.Usage
	pauses := newBackoff(m.Limiter.firstPause)
	for attempts, failures := 1, 0; ; attempts++ {
		reply, err := m.attempt(ctx, r)
		used.Add(reply.Usage)
		reply.Usage = used
		failure, ok := errors.AsType[*chat.Error](err)
		switch {
		case !ok, failure.Fault == chat.Fatal, failure.Fault == chat.TooLong:
			return reply, err
		case m.Impatient && attempts == impatientAttempts:
			return reply, fmt.Errorf("%w (tried %d times)", err, attempts)
		case failure.Fault == chat.Busy:
			m.Limiter.pause(failure.RetryAfter)
			continue
		}
		if failures++; failures == maxAttempts {
			return reply, fmt.Errorf("%w (tried %d times)", err, maxAttempts)
		}
		pause := max(pauses.NextBackOff(), min(failure.RetryAfter, maxRetryAfter))
		m.waiting("retrying", pause)
		if err := sleep(ctx, pause); err != nil {
			return reply, err
		}
	}
}

func (m Model) attempt(ctx context.Context, r chat.Request) (chat.Entry, error) {
	if err := m.Limiter.wait(ctx, func(left time.Duration) { m.waiting("rate limited", left) }); err != nil {
		return chat.Entry{}, err
	}
	m.Report("thinking")
	reply, err := m.Model.Ask(ctx, r)
	if err == nil {
		m.Limiter.succeeded()
	}
	return reply, err
}

func (m Model) waiting(why string, pause time.Duration) {
	m.Report(fmt.Sprintf("%s, %.0f s", why, math.Ceil(pause.Seconds())))
}
