package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"coppice/internal/git"
)

var errSealed = errors.New("a check is running in the worktree, or an earlier step left its files half changed")

// work is all that a task has left in a slot, as one tree.
type work struct {
	files   staged
	history history
	tree    string
	edits   []git.Edit // from history.base
	message string
}

// staging says how files are to be staged.
type staging int

const (
	fresh    staging = iota
	recalled         // the objects of an earlier call will do, although git gc may have taken them
	indexed          // with an index of them all
)

// gather reads the task's work out of the slot, and changes no file there.
func (s *Slot) gather(ctx context.Context, how staging) (w work, err error) {
	if s.tree != nil {
		return work{}, errShared
	}
	if s.record.Sealed != nil {
		return work{}, errSealed
	}
	// If somebody has taken an overlay's mount away, its edited files would seem deleted.
	if err := errors.Join(s.site.mount(), s.pull(ctx)); err != nil {
		return work{}, err
	}
	if how != indexed {
		w.files, err = s.stageTouched(ctx, how == recalled)
	}
	if how == indexed || err != nil {
		w.files, err = s.stage(ctx)
	}
	if err != nil {
		return work{}, fmt.Errorf("stage files: %w", err)
	}
	if w.history, err = s.readHistory(ctx); err != nil {
		return work{}, fmt.Errorf("read the task's commits: %w", err)
	}
	if w.tree, err = s.withoutOurs(ctx, w.files.tree, w.files.edits); err != nil {
		return work{}, err
	}
	if w.tree, err = s.foldIn(ctx, w.tree, w.history.leftBehind); err != nil {
		return work{}, err
	}
	w.message = cmp.Or(w.history.message, s.record.Subject, "Work in progress")
	w.edits = w.files.edits
	if w.tree != w.files.tree || w.history.base != s.Base() {
		w.edits, err = s.repo.git().Edits(ctx, w.history.base, w.tree)
	}
	return w, err
}

// withoutOurs takes what setup and .worktreeinclude put there out of a tree that has edits from the base.
func (s *Slot) withoutOurs(ctx context.Context, tree string, edits []git.Edit) (string, error) {
	exposed := slices.ContainsFunc(edits, func(e git.Edit) bool { return path.Base(e.Path) == ".gitignore" })
	ours := slices.DeleteFunc(slices.Clone(edits), func(e git.Edit) bool { return !s.isOurs(e, exposed) })
	return s.edited(ctx, tree, reversed(ours))
}

func (s *Slot) commit(ctx context.Context, w work) (Change, error) {
	if len(w.edits) == 0 {
		return Change{}, nil
	}
	commit, err := s.repo.git().CommitNewTree(ctx, git.NewCommit{Tree: w.tree, Parents: []string{w.history.base}, Message: w.message})
	if err != nil {
		return Change{}, err
	}
	return Change{Commit: commit, Base: w.history.base}, nil
}

// pinWork pins the slot's work. Its processes have ended.
func (s *Slot) pinWork(ctx context.Context) (c Change, err error) {
	// Nobody else writes these refs, so a lock on one is a dead process's.
	s.repo.git().BreakLock(pinPrefix + s.record.Pin)
	s.repo.git().BreakLock(extraPrefix + s.record.Pin + commitsSuffix)
	if s.record.Sealed != nil {
		c = *s.record.Sealed
	} else if c, err = s.commitWork(ctx); err != nil {
		// The user's git gc may have pruned the objects before they were pinned.
		s.reviewed = nil
		c, err = s.commitWork(ctx)
	}
	if err == nil && c.IsZero() && s.pinnedEarly {
		err = s.repo.git().DeleteRefs(ctx, []string{pinPrefix + s.record.Pin})
	}
	if err != nil || c.IsZero() {
		return Change{}, err
	}
	return c, s.repo.Pin(ctx, s.record.Pin, c.Commit)
}

func (s *Slot) commitWork(ctx context.Context) (Change, error) {
	if s.reviewed == nil {
		w, err := s.gather(ctx, fresh)
		if err != nil {
			return Change{}, err
		}
		s.reviewed = &w
	}
	w := *s.reviewed
	if err := errors.Join(s.keepCommits(ctx, w), s.keepSubmodules(ctx, w.files.submodules)); err != nil {
		return Change{}, err
	}
	c, err := s.commit(ctx, w)
	for _, e := range w.edits {
		if e.Old == (git.Entry{}) {
			s.site.added = append(s.site.added, e.Path)
		}
	}
	// A task that changed a lockfile has probably changed what is installed, too.
	if slices.ContainsFunc(w.edits, func(e git.Edit) bool { return s.lease.Setup.reads(e.Path) }) {
		s.site.state.Setup.Outdated = true
		err = errors.Join(err, s.site.saveState())
	}
	return c, err
}
