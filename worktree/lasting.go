package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// Reattach carries on the lease with l.Pin that an earlier Pool gave out, with the
// files as they are: the program that works there has outlived that pool. Call it
// before Recover. If the lease or its folder is gone, the error is ErrNotFound.
// After any other, the slot stays out of use and out of Recover's reach.
func (p *Pool) Reattach(ctx context.Context, l Lease) (*Slot, error) {
	site, record := p.takeLeased(l.Pin)
	if site == nil {
		return nil, ErrNotFound
	}
	base, err := p.listings.get(ctx, p.repo.git(), record.Base)
	if err != nil {
		return nil, fmt.Errorf("reattach %s: %w", site.dir, err)
	}
	l.Strategy = site.state.Strategy
	s := p.newSlot(site, l)
	s.record, s.submodules = record, base.submodules
	s.base.Store(&record.Base)
	if err = os.MkdirAll(s.TempDir(), 0o700); err == nil && record.Sealed != nil {
		err = s.mend(ctx, *record.Sealed)
	}
	if err != nil {
		return nil, fmt.Errorf("reattach %s: %w", site.dir, err)
	}
	return s, nil
}

func (p *Pool) takeLeased(pin string) (*site, leaseRecord) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sites {
		if record, err := readRecord[leaseRecord](s.record(leaseFile)); err == nil && s.held != "" && record.Pin == pin && disk.IsFolder(s.dir) {
			s.held = ""
			return s, record
		}
	}
	return nil, leaseRecord{}
}

// mend replaces files that a crash left half changed with the sealed work.
// They may have been edited since, so it pins them first.
func (s *Slot) mend(ctx context.Context, work Change) error {
	s.record.Sealed = nil
	if _, err := s.Snapshot(ctx, s.record.Pin+"-interrupted"); err != nil {
		return err
	}
	tip, err := s.repo.Tip(ctx, s.record.Target)
	if err != nil {
		tip = s.Base()
	}
	if err := s.restart(ctx, tip, work); err != nil {
		return err
	}
	_, err = s.Apply(ctx, work)
	return err
}

// Offer is Review for work that is to land while its lease goes on. It pins what
// passed, unless pin is "". Under Confine the hooks are confined, whoever wrote the files.
func (s *Slot) Offer(ctx context.Context, pin, message string) (c Change, _ string, err error) {
	if s.lease.Confine != nil && !s.exposed.Swap(true) {
		defer s.exposed.Store(false)
	}
	if message, err = s.Review(ctx, message); err != nil {
		return Change{}, "", err
	}
	err = s.exclusive("offer change", func() error {
		c, err = s.currentWork(ctx)
		if err != nil || c.IsZero() || pin == "" {
			return err
		}
		return s.repo.Pin(ctx, pin, c.Commit)
	})
	return c, message, err
}

// currentWork is commitWork for a slot that stays in use.
func (s *Slot) currentWork(ctx context.Context) (Change, error) {
	added := slices.Clone(s.site.added)
	defer func() { s.reviewed, s.site.added = nil, added }()
	return s.commitWork(ctx)
}

// Shed moves the slot to commit, and takes out of it the work that done holds,
// which came from Snapshot or Offer. What was written since stays, as uncommitted
// edits; Shed returns the paths in which that conflicts.
func (s *Slot) Shed(ctx context.Context, done Change, commit string) (conflicts []string, err error) {
	ctx = context.WithoutCancel(ctx)
	var rest Change
	err = s.exclusive("clear worktree", func() error {
		s.reviewed = nil
		now, err := s.commitWork(ctx)
		if s.reviewed = nil; err != nil {
			return err
		}
		if rest, err = s.repo.Beyond(ctx, done, now); err != nil {
			return err
		}
		return s.restart(ctx, commit, rest)
	})
	if err != nil {
		return nil, err
	}
	return s.Apply(ctx, rest)
}

// restart makes the slot clean at commit, and pins the work that is to be applied there.
func (s *Slot) restart(ctx context.Context, commit string, work Change) error {
	if !work.IsZero() {
		if err := s.repo.Pin(ctx, s.record.Pin, work.Commit); err != nil {
			return err
		}
		s.pinnedEarly = true
	}
	if err := s.seal(&work); err != nil {
		return err
	}
	if err := s.prepare(ctx, commit, false); err != nil {
		return err
	}
	if err := s.follow(ctx); err != nil {
		return err
	}
	if s.runSetup(ctx) != nil { // the author can run it again, but what it got done must not land
		if err := s.recordSetup(ctx, false); err != nil {
			return err
		}
	}
	s.record.Base = s.Base()
	return s.seal(nil)
}

// Beyond returns what the later of two snapshots of one worktree adds to the earlier.
func (r *Repo) Beyond(ctx context.Context, earlier, later Change) (Change, error) {
	if earlier.IsZero() || later.IsZero() {
		return later, nil
	}
	before, beforeErr := r.git().TreeOf(ctx, earlier.Commit)
	after, afterErr := r.git().TreeOf(ctx, later.Commit)
	if err := errors.Join(beforeErr, afterErr); err != nil || before == after {
		return Change{}, err
	}
	commit, err := r.git().CommitTree(ctx, git.NewCommit{Tree: after, Parents: []string{earlier.Commit}, Message: "Work in progress"})
	if err != nil {
		return Change{}, err
	}
	return Change{Commit: commit, Base: earlier.Commit}, nil
}
