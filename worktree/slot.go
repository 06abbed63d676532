package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/killpoint"
	"coppice/internal/proc"
)

var errReleased = errors.New("the worktree has been released")

// Slot is one lease of a worktree: a file root and a command launcher. It is
// safe for concurrent use, and of no use after Release or Discard.
type Slot struct {
	pool  *Pool
	site  *site
	lease Lease
	repo  *Repo // with the lease's environment
	procs *proc.Group
	// tree, for a ReadOnly lease, holds the files.
	tree *sharedTree

	// mu lets one operation at a time work on the files.
	mu          sync.Mutex
	record      leaseRecord
	reviewed    *work // what Review passed, for Release
	glance      *glance
	committed   committed
	isNew       bool // the site was made for this lease
	pinnedEarly bool // Scratch has pinned work that the task may yet undo
	base        atomic.Pointer[string]
	// submodules holds those of the base, by path.
	submodules map[string]git.Entry

	// exposed is set once this lease may hold a model's writing, and inside is then its sandbox.
	exposed atomic.Bool
	inside  atomic.Pointer[confined]

	launching sync.RWMutex // held alone to end the processes or the lease
	ended     bool
	started   atomic.Bool // a command has been started since the last stopProcesses
}

// Dir returns the folder of the files.
func (s *Slot) Dir() string { return s.site.dir }

// TempDir returns a folder with a short path that is empty at the start of each lease.
func (s *Slot) TempDir() string { return s.site.tempDir() }

// Base returns the commit that the slot started from.
func (s *Slot) Base() string { return *s.base.Load() }

// checkout is git on the slot's files with an index of ours. If the task destroyed
// the slot's own git directory, the common one serves for staging.
func (s *Slot) checkout(index string) git.Checkout {
	gitDir := string(s.site.admin)
	if !s.site.admin.Serves(s.Dir()) {
		gitDir = s.repo.commonDir()
	}
	return s.repo.git().Checkout(gitDir, s.Dir()).WithIndex(index).WithModes(s.pool.modes.Kept)
}

// exclusive runs an operation on the files, unless the lease has ended.
func (s *Slot) exclusive(step string, f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := errReleased
	if !s.ended {
		err = f()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", step, explainFull(err))
	}
	return nil
}

// begin makes the slot ready at commit, and then records the lease.
func (s *Slot) begin(ctx context.Context, commit string) error {
	if err := disk.Remove(s.site.record(sandboxFolder)); err != nil {
		return err
	}
	anew := s.lease.Apart || s.site.state.Exposed && s.lease.trustsFiles() || !s.site.isLaidOutFor(s.lease)
	lastSetup := s.site.state.Setup
	if err := s.prepare(ctx, commit, anew); err != nil {
		return err
	}
	// Only after the reset can the last task's ignored files be told from its work.
	if !s.isNew && (s.site.hasDrifted() || s.gainsBySharing(ctx, lastSetup)) {
		if err := s.prepare(ctx, s.Base(), true); err != nil {
			return err
		}
	}
	if err := s.readyForSetup(ctx); err != nil {
		return err
	}
	if err := errors.Join(disk.Remove(s.TempDir()), os.Mkdir(s.TempDir(), 0o700)); err != nil {
		return err
	}
	if err := s.setUp(ctx); err != nil {
		return err
	}
	if !s.lease.trustsFiles() {
		if err := s.expose(); err != nil {
			return err
		}
	}
	s.record = leaseRecord{Pin: s.lease.Pin, Base: s.Base(), Subject: s.lease.Subject, Target: s.lease.Target}
	return s.seal(nil)
}

// seal stores the lease. With a change, recovery will pin that and pass over the files.
func (s *Slot) seal(c *Change) error {
	s.record.Sealed = c
	if s.record.Pin == "" {
		return nil
	}
	return writeRecord(s.site.record(leaseFile), s.record)
}

// dropLease tells recovery that the files hold nothing worth pinning.
func (s *Slot) dropLease() error {
	killpoint.Reach("before-drop-lease")
	defer killpoint.Reach("after-drop-lease")
	return os.RemoveAll(s.site.record(leaseFile))
}

// shut ends the slot's processes and lets no more start.
func (s *Slot) shut() error {
	s.launching.Lock()
	s.ended = true
	s.launching.Unlock()
	if s.started.Load() {
		s.reviewed = nil
	}
	return s.stopProcesses()
}

// end gives the site back, to be set aside if there is a problem.
func (s *Slot) end(problem error) {
	_ = disk.Remove(s.TempDir()) // the next lease tries again, and reports it
	s.pool.giveBack(s.site, problem)
}

// Release ends the slot's processes, pins everything that is left as one unsigned
// commit on the base, and frees the slot. It does so even if ctx has ended. The
// change is zero, and nothing is pinned, if nothing changed. If pinning fails,
// the slot is set aside and the error names its folder.
func (s *Slot) Release(ctx context.Context) (c Change, err error) {
	err = s.exclusive("release worktree", func() error {
		c, err = s.finish(context.WithoutCancel(ctx))
		return err
	})
	return c, err
}

// Discard frees the slot and pins nothing.
func (s *Slot) Discard(ctx context.Context) error {
	return s.exclusive("discard worktree", func() error {
		s.record.Pin = ""
		_, err := s.finish(context.WithoutCancel(ctx))
		return err
	})
}

func (s *Slot) finish(ctx context.Context) (c Change, err error) {
	if s.tree != nil {
		return Change{}, s.leave(ctx)
	}
	if err = s.shut(); err == nil && s.record.Pin != "" {
		c, err = s.pinWork(ctx)
	}
	if err == nil {
		err = s.dropLease()
	}
	if err != nil {
		s.end(err)
		return Change{}, fmt.Errorf("the files stay in %s: %w", s.Dir(), err)
	}
	// A branch that a slot is on cannot be checked out or deleted by the user.
	if admin := s.site.admin; admin.Serves(s.Dir()) && !admin.Untouched(s.Base()) {
		if errors.Join(s.forgetGit(ctx), s.checkout("").SetHead(ctx, s.Base())) != nil {
			err = s.pool.remove(s.site)
		}
	}
	s.end(err)
	return c, nil
}

// Snapshot captures the work so far with a private index, and pins it under pin
// unless that is "". It is zero if nothing changed. Commands may run meanwhile.
// While the files stay the same, so does the change, and little is read but their times.
func (s *Slot) Snapshot(ctx context.Context, pin string) (c Change, err error) {
	take := func() (err error) {
		last := s.committed.Change
		switch c, err = s.snapshot(ctx); {
		case err != nil || c.IsZero():
		case pin != "":
			err = s.repo.Pin(ctx, pin, c.Commit)
		case c == last:
			_, err = s.repo.git().Resolve(ctx, c.Commit)
		}
		return err
	}
	err = s.exclusive("snapshot worktree", func() error {
		if take() == nil {
			return nil
		}
		s.glance, s.committed = nil, committed{} // git gc may have taken the last snapshot
		return take()
	})
	return c, err
}

func (s *Slot) snapshot(ctx context.Context) (Change, error) {
	if s.record.Sealed != nil {
		return *s.record.Sealed, nil
	}
	if s.tree != nil {
		return Change{}, nil
	}
	w, err := s.gather(ctx, recalled)
	// A file that vanishes while git reads it makes git give up.
	for tries := 1; err != nil && tries < 3 && ctx.Err() == nil; tries++ {
		w, err = s.gather(ctx, fresh)
	}
	if err != nil {
		return Change{}, err
	}
	if key := git.Digest(w.tree, w.history.base, w.message); key != s.committed.key {
		c, err := s.commit(ctx, w)
		if err != nil {
			return Change{}, err
		}
		s.committed = committed{key, c}
	}
	return s.committed.Change, nil
}

// committed is the latest snapshot, and what it was made of.
type committed struct {
	key string
	Change
}
