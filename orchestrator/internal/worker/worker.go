// Package worker takes attempts, from the work queue or in a cluster by polling, and carries each out in a
// slot. It decides nothing: it reports to the engine, over NATS.
package worker

import (
	"context"
	"errors"
	"log"
	"sync"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

var errCancelled = errors.New("stopped")

// Options gives a worker its machine.
type Options struct {
	Bus  *messaging.Bus
	Repo *repository.Repo
	Pool *worktree.Pool
	// Supplies serves the daemon's own worker.
	Supplies func(run string) authority.Supplies
	Log      *log.Logger
	// Member is nil without a cluster.
	Member *Membership
}

// Worker runs attempts.
type Worker struct {
	Options
	runtime *agents.Runtime
	member  *member
	// plain is Bus for a request that is not to wait for an orchestrator.
	plain *messaging.Bus

	mu       sync.Mutex
	attempts map[record.AttemptRef]*attempt
	closed   bool
	working  sync.WaitGroup
}

// Start takes attempts until ctx ends, which also interrupts those under way.
func Start(ctx context.Context, o Options) (*Worker, error) {
	w := &Worker{Options: o, runtime: agents.NewRuntime(), attempts: map[record.AttemptRef]*attempt{}}
	if o.Member != nil {
		return w, w.join(ctx)
	}
	return w, errors.Join(
		protocol.Cancel.Listen(o.Bus, w.cancel),
		protocol.Peek.Handle(ctx, o.Bus, w.peek),
		protocol.Work.Take(ctx, o.Bus, func(ref record.AttemptRef) { w.accept(ctx, ref) }),
	)
}

// Close waits until the interrupted attempts have pinned their work.
func (w *Worker) Close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.working.Wait()
}

// accept registers the attempt before claiming it, so that no Cancel is missed.
func (w *Worker) accept(ctx context.Context, ref record.AttemptRef) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || w.attempts[ref] != nil {
		return
	}
	attemptCtx, cancel := context.WithCancelCause(ctx)
	a := &attempt{Worker: w, ref: ref, cancel: cancel}
	w.attempts[ref] = a
	w.working.Go(func() {
		defer w.forget(a)
		var err error
		if a.Lease, err = protocol.Claim.Call(ctx, w.Bus, ref); err == nil {
			a.supplies = w.Supplies(ref.Run)
			_, err = protocol.Finish.Call(ctx, w.Bus, a.run(attemptCtx))
		}
		if _, refused := errors.AsType[messaging.Refusal](err); err != nil && !refused && ctx.Err() == nil {
			w.Log.Printf("attempt %s: %v", ref.ChangeID(), err)
		}
	})
}

func (w *Worker) forget(a *attempt) {
	a.cancel(nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.attempts, a.ref)
}

func (w *Worker) find(ref record.AttemptRef) *attempt {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.attempts[ref]
}

func (w *Worker) cancel(ref record.AttemptRef) {
	if a := w.find(ref); a != nil {
		a.cancel(errCancelled)
	}
}

// peek snapshots an attempt's work in progress.
func (w *Worker) peek(ctx context.Context, ref record.AttemptRef) (worktree.Change, error) {
	if a := w.find(ref); a != nil {
		a.slotUse.Lock()
		defer a.slotUse.Unlock()
		if a.slot != nil {
			return a.slot.Snapshot(ctx, "")
		}
	}
	return worktree.Change{}, messaging.Refusal("the task has no worktree at the moment")
}
