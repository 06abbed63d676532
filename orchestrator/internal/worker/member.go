package worker

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
)

const (
	pollPause = 250 * time.Millisecond
	// pollGrace is how much longer than it should a poll may take.
	pollGrace = 3 * time.Second
)

// Membership makes a worker part of a cluster.
type Membership struct {
	protocol.Worker
	// Succeeds names the last worker in the clone.
	Succeeds string
	Courier  courier.Courier
	// Standby is set for the daemon's own worker if another clone may have to take its work over.
	Standby bool
	// Machine is nil for the daemon's own worker, which has Options.Supplies and the orchestrator's repository.
	Machine *authority.Machine
}

// member polls for orders. All that it knows of the orchestrator comes in replies.
type member struct {
	Membership
	tips   tips
	guests guests

	mu    sync.Mutex
	holds map[string]*held
	// repoll ends the poll that waits, so that the next can tell of a change.
	repoll context.CancelFunc
	number uint64
	// leftovers counts the predecessor's attempts whose work is yet to be delivered.
	leftovers int
	// drained is closed when a worker that drains holds nothing.
	drained chan struct{}
	refused chan error
}

// held is an attempt or an errand.
type held struct {
	cancel context.CancelCauseFunc
	ending bool
}

func newMember(m *Membership) *member {
	return &member{
		Membership: *m, guests: guests{runs: map[string]*guest{}}, holds: map[string]*held{},
		repoll: func() {}, drained: make(chan struct{}), refused: make(chan error, 1),
	}
}

// join starts to poll. Every other request of a remote worker's waits until there is an orchestrator to answer it.
func (w *Worker) join(ctx context.Context) error {
	w.member, w.plain = newMember(w.Member), w.Bus
	if w.remote() {
		w.Bus = w.Bus.Insistent()
		pins, err := w.Repo.Pins(ctx, remotePins)
		if err != nil {
			return err
		}
		w.deliverLeftovers(ctx, pins)
		_ = protocol.RollCall.Listen(w.Bus, func(protocol.None) { w.member.pollAgain() }) // under a role that may not, polls time out
	}
	go w.attend(ctx)
	return nil
}

// remote reports whether commits have to travel.
func (w *Worker) remote() bool { return w.member != nil && w.member.Machine != nil }

// attend polls until ctx ends. It outlasts orchestrators, and so do the attempts.
func (w *Worker) attend(ctx context.Context) {
	m, ready := w.member, false
	complained := !w.remote()
	for ctx.Err() == nil {
		briefly, request := m.nextPoll(ctx)
		orders, err := protocol.Poll.Call(briefly, w.plain, request)
		if refusal, ok := errors.AsType[messaging.Refusal](err); ok {
			m.refused <- refusal
			return
		}
		switch {
		case errors.Is(err, context.Canceled):
		case err != nil:
			if !complained {
				w.Log.Print("no orchestrator answers; waiting for one")
			}
			ready, complained = false, true
			pause(ctx, pollPause)
		default:
			if !ready && w.remote() {
				w.Log.Printf("%s is ready", m.Name)
			}
			ready, complained = true, !w.remote()
			w.obey(ctx, orders)
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (m *member) nextPoll(ctx context.Context) (context.Context, protocol.PollRequest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.repoll()
	ctx, m.repoll = context.WithTimeout(ctx, m.Lease/4+pollGrace)
	m.number++
	request := protocol.PollRequest{Worker: m.Worker, FleetVersion: protocol.FleetVersion, Number: m.number, Holds: map[string]bool{}}
	request.Succeeds, request.Settled = m.Succeeds, m.leftovers == 0
	for key, h := range m.holds {
		request.Holds[key] = h.ending
	}
	return ctx, request
}

func (m *member) pollAgain() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.repoll()
}

func (w *Worker) obey(ctx context.Context, orders protocol.Orders) {
	for _, key := range orders.Stop {
		w.member.stop(key, errCancelled)
	}
	for _, grant := range orders.Grants {
		w.hold(ctx, grant.Attempt.ChangeID(), func(own context.Context) { w.carryOut(ctx, own, grant) })
	}
	for _, errand := range orders.Errands {
		w.hold(ctx, errand.ID, func(own context.Context) { w.runErrand(own, errand) })
	}
}

// hold does work, and lists it in polls meanwhile.
func (w *Worker) hold(ctx context.Context, key string, work func(context.Context)) {
	m := w.member
	w.mu.Lock()
	defer w.mu.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	if w.closed || m.holds[key] != nil {
		return
	}
	ctx, cancel := context.WithCancelCause(ctx)
	m.holds[key] = &held{cancel: cancel}
	w.working.Go(func() {
		defer cancel(nil)
		work(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.holds, key)
		m.noteDrained()
	})
}

func (m *member) stop(key string, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if h := m.holds[key]; h != nil {
		h.ending = true
		h.cancel(cause)
	}
}

// countLeftovers has the orchestrator told when the last has been delivered.
func (m *member) countLeftovers(more int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leftovers += more; m.leftovers == 0 {
		m.repoll()
	}
}

func (m *member) noteDrained() {
	select {
	case <-m.drained:
	default:
		if m.Draining && len(m.holds) == 0 {
			close(m.drained)
		}
	}
}

// Refused delivers the error with which the orchestrator has turned the worker away.
func (w *Worker) Refused() <-chan error { return w.member.refused }

// Drain makes the worker take no more. The channel is closed when it has finished what it has.
func (w *Worker) Drain() (unfinished int, drained <-chan struct{}) {
	m := w.member
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Draining = true
	m.repoll()
	m.noteDrained()
	return len(m.holds), m.drained
}

// HandBack interrupts all that the worker does, so that others carry it on.
func (w *Worker) HandBack() {
	m := w.member
	m.mu.Lock()
	holds := maps.Clone(m.holds)
	m.mu.Unlock()
	for key := range holds {
		m.stop(key, errCancelled)
	}
}

// Leave spares the orchestrator the wait for the worker's leases to end. It follows Close.
func (w *Worker) Leave() {
	briefly, cancel := context.WithTimeout(context.Background(), pollGrace)
	defer cancel()
	_, request := w.member.nextPoll(briefly)
	request.Leaving = true
	_, _ = protocol.Poll.Call(briefly, w.plain, request) // at worst, they do end
}
