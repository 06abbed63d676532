package worktree

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"

	"coppice/internal/disk"
)

// Scratch runs f, and then puts the slot's files, ignored ones aside, back as they
// were, so that what a check writes does not land. It returns f's error.
func (s *Slot) Scratch(ctx context.Context, f func() error) error {
	var restore func(context.Context) error
	err := s.exclusive("save the worktree's files", func() (err error) {
		s.reviewed = nil
		restore, err = s.save(ctx)
		return err
	})
	if err != nil {
		return err
	}
	err = f()
	// If this fails, the lease stays sealed, and Release pins the work as it was.
	restoreErr := s.exclusive("restore the worktree's files", func() error { return restore(context.WithoutCancel(ctx)) })
	if restoreErr != nil {
		return errors.Join(restoreErr, err)
	}
	return err
}

// save seals the work and returns the function that brings its files back.
func (s *Slot) save(ctx context.Context) (restore func(context.Context) error, err error) {
	how := fresh
	if len(s.submodules) > 0 {
		how = indexed
	}
	w, err := s.gather(ctx, how)
	if err != nil {
		return nil, err
	}
	c, err := s.commit(ctx, w)
	if err != nil {
		return nil, err
	}
	if !c.IsZero() && s.record.Pin != "" {
		s.pinnedEarly = true
		err = errors.Join(s.keepCommits(ctx, w), s.keepSubmodules(ctx, w.files.submodules), s.repo.Pin(ctx, s.record.Pin, c.Commit))
	}
	index, indexErr := s.privateIndex("scratch")
	if err = errors.Join(err, indexErr); err == nil && w.files.index != "" {
		err = os.Rename(w.files.index, index)
	}
	if err != nil {
		return nil, err
	}
	restoreAdmin := s.saveHead("index")
	return func(ctx context.Context) error {
		if s.restoreFiles(ctx, index, w.files) != nil {
			disk.Unlock(s.Dir())
			if err := s.restoreFiles(ctx, index, w.files); err != nil {
				return err
			}
		}
		if err := errors.Join(s.restoreSetupFolders(), s.cleanSubmodules(ctx, w.files), restoreAdmin()); err != nil {
			return err
		}
		return errors.Join(s.seal(nil), s.follow(ctx))
	}, s.seal(&c)
}

// restoreFiles brings files back by their index. After a short cut that is made only if any of them has changed.
func (s *Slot) restoreFiles(ctx context.Context, index string, files staged) error {
	if err := errors.Join(s.site.mount(), disk.EnsureFolder(s.Dir())); err != nil {
		return err
	}
	g := s.checkout(index)
	if files.index == "" {
		if now, err := s.stageTouched(ctx, false); err == nil && now.tree == files.tree {
			return nil
		}
		if err := errors.Join(disk.CopyIndex(s.site.record(indexFile), index), g.SetEntries(ctx, files.edits)); err != nil {
			return err
		}
		_ = g.Matches(ctx) // so that the files that are right are not written again
	}
	if err := g.ForceFiles(ctx, files.tree); err != nil {
		return err
	}
	return g.Clean(ctx)
}

// saveHead returns a function that puts HEAD, its reflog and more files of the slot's git directory back as they are now.
func (s *Slot) saveHead(more ...string) (restore func() error) {
	admin := s.site.admin
	names := append(admin.HeadFiles(), more...)
	backups := make([]string, len(names))
	for i, name := range names {
		if backup := s.site.record("saved-" + strconv.Itoa(i)); admin.Serves(s.Dir()) && disk.CopyIndex(admin.Path(name), backup) == nil {
			backups[i] = backup
		}
	}
	return func() (err error) {
		for i, backup := range backups {
			name := names[i]
			if backup == "" || sameContent(backup, admin.Path(name)) {
				continue
			}
			// Other git commands may read HEAD at any moment.
			next := admin.Path(name + ".restored")
			err = errors.Join(err, disk.CopyIndex(backup, next), os.Rename(next, admin.Path(name)))
		}
		return err
	}
}

// cleanSubmodules removes all edits from the submodules that had none in before.
func (s *Slot) cleanSubmodules(ctx context.Context, before staged) (err error) {
	for at := range s.submodules {
		edited := s.site.state.Setup.Submodules[at] != "" ||
			slices.ContainsFunc(before.submodules, func(sub editedSubmodule) bool { return sub.path == at })
		if g, ok := s.submodule(at); ok && !edited {
			err = errors.Join(err, g.ForceFiles(ctx, "HEAD"), g.Clean(ctx))
		}
	}
	return err
}
