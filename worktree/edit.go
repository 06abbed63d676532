package worktree

import (
	"context"
	"errors"
	"slices"

	"coppice/internal/git"
)

// Apply merges earlier work into the slot as uncommitted edits, and returns the
// paths that conflict. Text files get conflict markers. Of a binary file the slot's
// version stays, and of one that a side deleted, the other side's.
func (s *Slot) Apply(ctx context.Context, c Change) (conflicts []string, err error) {
	if c.IsZero() {
		return nil, nil
	}
	err = s.exclusive("apply change", func() error {
		s.reviewed = nil
		if err := s.expose(); err != nil { // the change may be a model's
			return err
		}
		w, err := s.gather(ctx, indexed)
		if err != nil {
			return err
		}
		merged, err := s.checkout(w.files.index).Merge(ctx, c.Base, w.tree, c.Commit)
		if err != nil {
			return err
		}
		conflicts = merged.Conflicts
		// Until the files are whole, they must not be taken for the work.
		whole := c
		if len(w.edits) > 0 {
			if whole, err = s.commit(ctx, w); err != nil {
				return err
			}
		}
		if err := s.seal(&whole); err != nil {
			return err
		}
		if err := s.writeFiles(ctx, w, merged.Tree); err != nil {
			return err
		}
		return errors.Join(s.seal(nil), s.follow(ctx))
	})
	return conflicts, err
}

// writeFiles changes the slot's work from w to tree, and leaves setup's files alone.
func (s *Slot) writeFiles(ctx context.Context, w work, tree string) error {
	edits, err := s.repo.git().Edits(ctx, w.tree, tree)
	if err != nil {
		return err
	}
	files, err := s.edited(ctx, w.files.tree, edits)
	if err != nil {
		return err
	}
	if err := s.checkout(w.files.index).ForceFiles(ctx, files); err != nil {
		return err
	}
	for _, e := range edits {
		if !e.New.IsSubmodule() {
			continue
		}
		if _, _, err := s.resetSubmodule(ctx, e.Path, e.New.ID); err != nil {
			return err
		}
	}
	// New files may be ignored ones, and pointers have no file: only the index can hold those.
	// It must also stop saying that a file is left out.
	edits = slices.DeleteFunc(edits, func(e git.Edit) bool {
		return e.Old != (git.Entry{}) && !e.Old.IsSubmodule() && !e.New.IsSubmodule() && s.site.state.Paths.has(e.Path)
	})
	return s.checkout(s.site.admin.Path("index")).SetEntries(ctx, edits)
}

// MoveIfClean gives a slot without work a new base. Setup runs again if its
// inputs changed. After an error without a move, the slot should be released.
func (s *Slot) MoveIfClean(ctx context.Context, commit string) (moved bool, err error) {
	err = s.exclusive("move worktree", func() error {
		if s.record.Sealed != nil || s.tree != nil {
			return nil
		}
		s.reviewed = nil
		w, err := s.gather(ctx, fresh)
		if err != nil || len(w.edits) > 0 || len(w.history.made) > 0 {
			return err
		}
		// If the move is cut short, the files are a mix of two commits, and nobody's work.
		if err := s.seal(&Change{}); err != nil {
			return err
		}
		if err := s.prepare(context.WithoutCancel(ctx), commit, false); err != nil {
			return err
		}
		if err := s.follow(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		if err = s.runSetup(ctx); err != nil {
			// The task may carry on, so what setup got done must not land either.
			err = errors.Join(err, s.recordSetup(context.WithoutCancel(ctx), false))
		}
		moved, s.record.Base = true, s.Base()
		return errors.Join(err, s.seal(nil))
	})
	return moved, err
}
