package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// guestsFolder holds, among a site's records, those of each reader.
const guestsFolder = "guests"

var errShared = errors.New("the worktree is shared and read-only")

// sharedTree is one slot whose files serve all the ReadOnly leases of a commit.
// Each of those has processes, a sandbox and a TMPDIR of its own.
type sharedTree struct {
	key   string
	ready chan struct{}
	host  *Slot // nil if it could not be had

	// Guarded by Pool.mu.
	readers, guests int
}

func (p *Pool) join(ctx context.Context, l Lease) (_ *Slot, err error) {
	if !git.IsID(l.Commit) {
		if l.Commit, err = p.repo.git().Here().Resolve(ctx, l.Commit); err != nil {
			return nil, err
		}
	}
	key := git.Digest(l.Commit, fmt.Sprintf("%q %q %q", l.Setup, l.Strategy, newCone(l.Paths)))
	p.mu.Lock()
	t, second := p.trees[key]
	if !second {
		t = &sharedTree{key: key, ready: make(chan struct{})}
		p.trees[key] = t
	}
	t.readers, t.guests = t.readers+1, t.guests+1
	guest := t.guests
	p.mu.Unlock()
	if !second {
		if t.host, err = p.acquire(ctx, l, authorKind); err != nil {
			p.mu.Lock()
			delete(p.trees, key)
			p.mu.Unlock()
		}
		close(t.ready)
	}
	select {
	case <-t.ready:
	case <-ctx.Done():
		return nil, errors.Join(context.Cause(ctx), p.part(ctx, t))
	}
	switch {
	case err != nil:
		return nil, err
	case t.host == nil:
		return p.join(ctx, l) // the first may only have been stopped
	}
	site := *t.host.site
	site.guest = guest
	s := p.newSlot(&site, l)
	s.tree = t
	s.base.Store(&l.Commit)
	if err := errors.Join(disk.Remove(s.TempDir(), site.record("")), os.MkdirAll(site.record(""), 0o700), os.Mkdir(s.TempDir(), 0o700), s.expose()); err != nil {
		return nil, errors.Join(err, s.leave(ctx))
	}
	return s, nil
}

// leave ends a reader's lease.
func (s *Slot) leave(ctx context.Context) error {
	return errors.Join(s.shut(), disk.Remove(s.TempDir(), s.site.record("")), s.pool.part(ctx, s.tree))
}

// part frees the tree after its last reader. The first stays one until the tree is ready.
func (p *Pool) part(ctx context.Context, t *sharedTree) error {
	p.mu.Lock()
	t.readers--
	last := t.readers == 0 && t.host != nil
	if last {
		delete(p.trees, t.key)
	}
	p.mu.Unlock()
	if !last {
		return nil
	}
	return t.host.Discard(ctx)
}

// removeTemps removes the TMPDIR of the site, and all that its readers left.
func (s *site) removeTemps() error {
	guests, _ := filepath.Glob(s.tempDir() + ".*") // in an odd path, they are among the records
	return disk.Remove(append(guests, s.tempDir(), s.record(guestsFolder))...)
}
