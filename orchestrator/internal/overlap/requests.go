package overlap

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// patience bounds a request's wait for new snapshots. After it, the latest ones serve.
const patience = 20 * time.Second

// view is everyone's work at one moment, for use outside the loop.
type view struct {
	authors []author
	judge   *judge
}

// waiter wants a view in which no snapshot is older than its request.
type waiter struct {
	since time.Time
	trees []*tree
	reply chan<- view
}

func (s *Service) currentView(ctx context.Context) (view, error) {
	reply := make(chan view, 1)
	s.post(func() {
		w := waiter{since: time.Now(), reply: reply}
		for _, t := range s.trees {
			if t.retake(); t.stale {
				w.trees = append(w.trees, t)
			}
		}
		s.waiters = append(s.waiters, w)
	})
	select {
	case v := <-reply:
		return v, nil
	case <-ctx.Done():
		return view{}, messaging.ErrDisconnected
	}
}

func (s *Service) answerWaiters() {
	s.waiters = slices.DeleteFunc(s.waiters, func(w waiter) bool {
		outdated := func(t *tree) bool { return s.trees[t.key] == t && (t.stale || t.looking) && t.began.Before(w.since) }
		if slices.ContainsFunc(w.trees, outdated) && time.Since(w.since) < patience {
			return false
		}
		w.reply <- view{s.authors(), s.judge.clone()}
		return true
	})
}

// list also merges the pairs in which nobody can be warned. That does not hold up warnings.
func (s *Service) list(ctx context.Context, _ protocol.None) ([]protocol.Overlap, error) {
	v, err := s.currentView(ctx)
	if err != nil {
		return nil, err
	}
	pairs, err := v.judge.pairUp(ctx, v.authors, func(a author) bool { return !a.queued })
	if err != nil {
		return nil, err
	}
	if _, err := v.judge.merge(ctx, unmerged(pairs, func(*pair) bool { return true }), runtime.NumCPU(), time.Time{}); err != nil {
		return nil, err
	}
	var overlaps []protocol.Overlap
	for _, p := range pairs {
		overlap := protocol.Overlap{Ours: p.a.members, Theirs: p.b.members, Paths: p.shared, Conflicts: p.standingConflicts()}
		if len(p.b.members) == 0 {
			overlap.Target = p.b.landing.Branch
		}
		if overlap.Target == "" || len(overlap.Conflicts) > 0 {
			overlaps = append(overlaps, overlap)
		}
	}
	return overlaps, nil
}

func (s *Service) testTogether(life context.Context, request protocol.TogetherRequest) (result protocol.Together, err error) {
	if !s.admit() {
		return result, messaging.ErrDisconnected
	}
	defer s.jobs.Done()
	ctx, cancel := context.WithCancel(life)
	defer cancel()
	s.tests.Store(request.ID, cancel)
	defer s.tests.Delete(request.ID)
	v, err := s.currentView(ctx)
	if err != nil {
		return result, err
	}
	// A session's role starts nothing on this machine, so the gate must not run what one has sent.
	authors := slices.DeleteFunc(v.authors, func(a author) bool { return a.elsewhere || !a.isFor(request.Target.Branch) })
	var changes []worktree.Change
	for _, a := range authors {
		changes, result.Authors = append(changes, a.delta.Change), append(result.Authors, a.members)
		result.ByModel = result.ByModel || a.byModel
	}
	if len(changes) == 0 {
		return result, nil
	}
	if request.Gate, err = s.Engine.FitGate(ctx, request.Gate); err != nil {
		return result, err
	}
	if !result.ByModel {
		request.Gate.Confine = nil
	}
	result.Rehearsal, err = s.Engine.Rehearse(ctx, groundFor(authors, request.Target), request.Gate, changes)
	if life.Err() != nil {
		err = errors.Join(err, messaging.ErrDisconnected)
	}
	return result, err
}

// groundFor returns the branch on which to test. A run with a branch of its own builds on what it has landed there.
func groundFor(authors []author, target worktree.Target) worktree.Target {
	for _, a := range authors {
		if a.landing.Branch != target.Branch && a.members[0].Kind == record.AgentParty {
			return a.landing
		}
	}
	return target
}

// admit makes Close wait for a request, whose worktree must be given back, unless it is too late.
func (s *Service) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.jobs.Add(1)
	}
	return !s.closed
}

func (s *Service) abandonTest(id string) {
	if cancel, ok := s.tests.Load(id); ok {
		cancel.(context.CancelFunc)()
	}
}
