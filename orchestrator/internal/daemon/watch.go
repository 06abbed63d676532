package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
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

// Clone returns the id by which a cluster knows this repository, or "" if it was never on one.
func (h Home) Clone() string {
	id, err := os.ReadFile(h.path("clone"))
	if err != nil {
		return ""
	}
	return h.id() + "-" + string(id) // machines can have the same paths, and a copy has the same file
}

// Enlist is Clone, but first makes an id if there is none.
func (h Home) Enlist() (string, error) {
	if id := h.Clone(); id != "" {
		return id, nil
	}
	id := rand.Text()
	draft := h.path("clone-" + id)
	if err := h.create(); err != nil {
		return "", err
	} else if err := os.WriteFile(draft, []byte(id), 0o600); err != nil {
		return "", err
	}
	if err := os.Link(draft, h.path("clone")); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return h.Clone(), os.Remove(draft)
}

// Occupied reports whether a daemon lives here, be it starting, standing by, serving or ending.
func (h Home) Occupied() bool { return h.locked() }

// Dial connects to a daemon that answers now. Without one, the error is messaging.ErrDisconnected.
func (h Home) Dial() (*messaging.Bus, error) { return h.dial() }
