package sessionslot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

const sweepEvery = 500 * time.Millisecond

func (s *Service) attend(ctx context.Context) {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		s.sweep(ctx)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// sweep saves the work of sessions that have ended, and takes back their worktrees.
func (s *Service) sweep(ctx context.Context) {
	s.mu.Lock()
	loans := slices.Clone(s.loans)
	s.mu.Unlock()
	for _, l := range loans {
		if !l.mu.TryLock() {
			continue
		}
		if l.slot != nil && !s.sessionLives(l) {
			if err := s.recall(ctx, l); err != nil && ctx.Err() == nil {
				s.Log.Printf("the worktree of the session %s: %v", l.Name, err)
			}
		}
		l.mu.Unlock()
	}
}

func (s *Service) sessionLives(l *loan) bool {
	session, _ := s.post.Session(l.Address)
	return session.PID == l.PID && session.Live && !session.Elsewhere
}

func (s *Service) recall(ctx context.Context, l *loan) error {
	staying := l.programLives()
	if staying && l.saved {
		return nil
	}
	_, err := s.settle(ctx, l)
	if err == nil && l.Run != "" {
		return nil // what lands is not to be kept as well
	}
	if err == nil {
		var work worktree.Change
		if work, err = l.slot.Snapshot(ctx, ""); err == nil {
			err = s.rescue(ctx, l, work)
		}
	}
	if l.saved = true; staying || ctx.Err() != nil {
		return err
	}
	// If this fails too, the pool sets the folder aside.
	work, releaseErr := l.slot.Release(ctx)
	if releaseErr == nil && work.IsZero() {
		releaseErr = s.Repo.Unpin(ctx, []string{l.lease(nil).Pin})
	}
	return errors.Join(err, releaseErr, s.rescue(ctx, l, work), s.forget(l))
}

// rescue puts work on the branch, and tells the user and the next session of that name.
func (s *Service) rescue(ctx context.Context, l *loan, work worktree.Change) error {
	if news, err := s.keep(ctx, l, work); err != nil || !news {
		return err
	}
	text := fmt.Sprintf("A session ended with work in its worktree. That is on the branch %s; `coppice land %[1]s` lands it.", l.Branch)
	return errors.Join(s.post.Tell(ctx, l.Address, "kept "+l.Branch, text), s.post.Tell(ctx, record.UserAddress, "kept "+l.Branch, text))
}
