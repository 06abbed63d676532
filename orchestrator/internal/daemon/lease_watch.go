package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// Watch follows a project's lease. It compares no clocks: a holder counts as gone
// when its lease was seen to stand still, on a cluster that answered all the while.
type Watch struct {
	// Renewed is set once the lease has been seen to change.
	Renewed bool

	holder       messaging.Holder
	since, until time.Time
}

// Look reads the lease once more.
func (w *Watch) Look(ctx context.Context, bus *messaging.Bus) (messaging.Holder, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*messaging.LeaseTime, errors.New("for longer than an election takes"))
	defer cancel()
	holder, err := bus.Holder(ctx)
	if ctx.Err() != nil && !errors.Is(err, messaging.ErrDisconnected) {
		return holder, fmt.Errorf("%w: no answer %w", messaging.ErrDisconnected, context.Cause(ctx))
	}
	if err != nil {
		return holder, err
	} else if holder.Format > record.Format {
		return holder, fmt.Errorf("the project's records have format %d, and this Coppice knows formats up to %d: upgrade Coppice", holder.Format, record.Format)
	}
	changed := holder.Revision != w.holder.Revision
	w.Renewed = w.Renewed || changed && !w.since.IsZero()
	if changed || time.Since(w.until) > messaging.LeaseTime/3 { // while this could not read, the holder may have been unable to write
		w.since = time.Now()
	}
	w.holder, w.until = holder, time.Now()
	return holder, nil
}

// Still returns for how long the lease has been seen unchanged.
func (w *Watch) Still() time.Duration { return w.until.Sub(w.since) }

// Vacant reports whether the last look found nobody who can still act under the lease.
func (w *Watch) Vacant() bool {
	return w.holder.Term == 0 || w.holder.Released || w.Still() > messaging.LeaseTime
}
