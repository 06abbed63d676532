package messaging

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// ErrLeaseLost reports that another process has taken the project's lease. It is an ErrDisconnected.
var ErrLeaseLost = fmt.Errorf("%w: another orchestrator has taken over", ErrDisconnected)

const (
	// LeaseTime is how long a rival must see no renewal before it may take the lease.
	LeaseTime = 12 * time.Second
	// A holder acts for only leaseSure after it sent a renewal, which leaves a margin for clocks that run apart.
	leaseSure    = 10 * time.Second
	leaseRenewal = 2 * time.Second
)

// Holder says who has a project's lease, or had it last.
type Holder struct {
	// Term grows with each holder, and is zero if there never was one.
	Term uint64 `json:"term"`
	// Clone tells a holder's successor in the same repository from those elsewhere.
	Clone string `json:"clone"`
	// Place names the machine and the folder, for people.
	Place string `json:"place"`
	// Movable is set if another clone can carry on the holder's work.
	Movable bool `json:"movable"`
	// OnDemand is set for a holder that a command started, and that ends when it is idle.
	OnDemand bool `json:"on_demand"`
	Released bool `json:"released"`
	// Format is that of the project's records.
	Format int `json:"format"`
	// Revision changes with each renewal, and Renewed is the server's time of that.
	Revision uint64    `json:"-"`
	Renewed  time.Time `json:"-"`
}

func (c *cluster) leaseSubject() string { return c.prefix + "store.lease" }

// leaseStream is not subject to the lease, which could otherwise be neither renewed nor released.
func (c *cluster) leaseStream() stream {
	s := c.stream("lease")
	s.unleased = true
	return s
}

// Holder reads the lease of the bus's project on an outside server.
func (b *Bus) Holder(ctx context.Context) (Holder, error) { return b.cluster.leaseStream().holder(ctx) }

func (s stream) holder(ctx context.Context) (Holder, error) {
	m, err := s.lastOwn(ctx, s.leaseSubject())
	if err != nil || m.seq == 0 {
		return Holder{}, err
	}
	holder, err := decode[Holder](m.data)
	holder.Revision, holder.Renewed = m.seq, m.time
	return holder, err
}

// Lease makes a bus the one that decides for a project. It fences the journals that the bus then creates.
type Lease struct {
	// Term is that of its Holder.
	Term uint64

	holder   Holder
	stream   stream
	held     context.Context
	end      context.CancelCauseFunc
	done     chan struct{}
	released sync.Once

	mu      sync.Mutex
	sent    time.Time     // of the last renewal that was stored
	renewed chan struct{} // closed by the next
}

// TakeLease succeeds the holder that the caller has seen, unless the lease has changed since: then it returns ErrStale.
// Whether that holder is gone is for the caller to judge. A mistake costs time, but no record. A bus can take one lease in its life.
func (b *Bus) TakeLease(ctx context.Context, seen, own Holder) (*Lease, error) {
	s := b.cluster.leaseStream()
	if err := s.create(ctx, server.StreamConfig{Subjects: []string{s.leaseSubject()}, MaxMsgsPer: 1000}); err != nil {
		return nil, fmt.Errorf("create the lease: %w", err)
	}
	own.Term, own.Revision = seen.Term+1, seen.Revision
	l := &Lease{Term: own.Term, holder: own, stream: s, done: make(chan struct{}), renewed: make(chan struct{})}
	if err := l.renew(ctx); err != nil {
		return nil, err
	}
	l.held, l.end = context.WithCancelCause(context.Background())
	s.lease.Store(l)
	go l.keep()
	return l, nil
}

func (l *Lease) nextWrite() *write {
	w := newWrite(l.stream.leaseSubject(), must(encode(l.holder)))
	w.after = l.holder.Revision
	return w
}

func (l *Lease) renew(ctx context.Context) error {
	sent := time.Now()
	revision, err := l.stream.store(ctx, l.nextWrite())
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holder.Revision, l.sent = revision, sent
	close(l.renewed)
	l.renewed = make(chan struct{})
	return nil
}

func (l *Lease) keep() {
	defer close(l.done)
	for l.held.Err() == nil {
		select {
		case <-l.held.Done():
			return
		case <-time.After(leaseRenewal - l.age()):
		}
		if err := l.renew(l.held); errors.Is(err, ErrStale) {
			l.end(ErrLeaseLost)
		} else if err != nil {
			l.end(fmt.Errorf("renew the lease: %w", err))
		}
	}
}

// age asks both clocks: the monotonic one stands still while a laptop sleeps, and the other can be set back.
func (l *Lease) age() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(time.Since(l.sent), time.Now().Round(0).Sub(l.sent))
}

// Hold returns nil if no rival can have the lease yet. While that is in doubt, as after a pause
// or while the cluster is out of reach, it waits for a renewal or for ErrLeaseLost.
func (l *Lease) Hold(ctx context.Context) error {
	for {
		l.mu.Lock()
		renewed := l.renewed
		l.mu.Unlock()
		if l.held.Err() != nil || l.age() < leaseSure {
			return context.Cause(l.held)
		}
		select {
		case <-renewed:
		case <-l.held.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Context ends with the lease. Its cause says why.
func (l *Lease) Context() context.Context { return l.held }

var errReleased = fmt.Errorf("%w: the orchestrator has ended", ErrDisconnected)

// Release lets a successor start at once. If that cannot be said within a moment, the lease runs out.
func (l *Lease) Release() { l.released.Do(l.release) }

func (l *Lease) release() {
	lost := l.held.Err() != nil
	l.end(errReleased)
	if <-l.done; lost {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaseRenewal)
	defer cancel()
	// The last renewal may have been stored although it was given up.
	if m, err := l.stream.holder(ctx); err == nil && m.Term == l.Term {
		l.holder.Released, l.holder.Revision = true, m.Revision
		_, _ = l.stream.store(ctx, l.nextWrite())
	}
}

// inOffice reports whether the bus may speak: it has no lease, or is sure of it.
func (c *cluster) inOffice() bool {
	lease := c.lease.Load()
	return lease == nil || lease.held.Err() == nil && lease.age() < leaseSure
}
