package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"coppice/worktree/internal/disk"
	"coppice/worktree/internal/git"
)

// prepare makes the slot a clean checkout of commit. A slot that cannot
// be reset is made anew: it is idle, so only its caches are lost.
func (s *Slot) prepare(ctx context.Context, commit string, anew bool) (err error) {
	if !git.IsID(commit) {
		if commit, err = s.repo.Resolve(ctx, commit); err != nil {
			return err
		}
	}
	want, err := s.pool.listings.get(ctx, s.repo.git, commit)
	if err != nil {
		return err
	}
	s.base.Store(&commit)
	s.submodules = want.submodules
	if anew || !s.site.admin.Serves(s.Dir()) || !disk.IsFolder(s.Dir()) || s.reset(ctx, want) != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.create(ctx, commit); err != nil {
			return err
		}
		if err := s.reset(ctx, want); err != nil {
			return err
		}
	}
	return s.copyIncluded(ctx, want)
}

// create registers an empty worktree in place of whatever the site held.
func (s *Slot) create(ctx context.Context, commit string) (err error) {
	if s.exposed.Load() {
		s.inside.Load().box.Stop()
	}
	if err := s.pool.remove(s.site); err != nil {
		return err
	}
	if err := os.MkdirAll(s.site.record(""), 0o700); err != nil {
		return err
	}
	s.pool.registry.Lock()
	s.site.admin, err = s.repo.git.AddWorktree(ctx, s.Dir(), commit, lockReason)
	s.pool.registry.Unlock()
	if err != nil {
		return err
	}
	s.site.state = siteState{CommonDir: s.repo.CommonDir(), Admin: filepath.Base(string(s.site.admin))}
	if s.site.state.Exposed = s.exposed.Load(); s.site.state.Exposed {
		s.inside.Store(s.newSandbox())
	}
	return s.site.saveState()
}

// reset leaves in the slot only the commit's files, what setup made and ignored
// files. It works from our own index, so nothing that a task did to its index matters.
func (s *Slot) reset(ctx context.Context, want *listing) error {
	admin, index := s.site.admin, s.site.record(indexFile)
	if err := errors.Join(admin.Forget(), admin.Link(), disk.Remove(index+".lock"), s.removeLeftovers()); err != nil {
		return err
	}
	if err := s.expireSetup(ctx); err != nil {
		return err
	}
	if err := s.checkOut(ctx); err != nil {
		return err
	}
	made := len(s.site.state.Setup.Edits)
	tracked := disk.Tracked{Folders: want.folders, IsFile: func(file string) bool { return want.files[file].IsRegular() }}
	strays, err := s.site.sweeper.Sweep(s.Dir(), tracked, s.pool.modes)
	if err == nil && (strays || made > 0) {
		err = s.checkout(index).Clean(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.resetSubmodules(ctx, "", s.submodules); err != nil {
		return err
	}
	if len(s.site.state.Setup.Edits) < made {
		return s.reset(ctx, want) // setup will run again after all, and must find none of its files
	}
	return errors.Join(s.restoreSetupFolders(), admin.ClearLog())
}

// checkOut sets HEAD, both indexes and the files that ours tracks.
func (s *Slot) checkOut(ctx context.Context) error {
	index, tasksIndex := s.site.record(indexFile), s.site.admin.Path("index")
	made := s.site.state.Setup.Edits
	if len(made) == 0 {
		if err := s.checkout(index).Detach(ctx, s.Base()); err != nil {
			return err
		}
		return disk.CopyIndex(index, tasksIndex)
	}
	tree, err := s.overlay(ctx, s.Base(), made)
	if err != nil {
		return err
	}
	if err := s.checkout(index).ForceFiles(ctx, tree); err != nil {
		return err
	}
	if err := disk.CopyIndex(index, tasksIndex); err != nil {
		return err
	}
	tasks := s.checkout(tasksIndex)
	return errors.Join(tasks.LoadIndex(ctx, s.Base()), tasks.SetHead(ctx, s.Base()))
}

// removeLeftovers removes the last task's new files and the included ones, which git clean might spare.
func (s *Slot) removeLeftovers() error {
	root, err := os.OpenRoot(s.Dir())
	if err != nil {
		return err
	}
	for _, file := range append(s.site.added, s.site.state.Included...) {
		_ = root.Remove(file) // already gone, or git clean takes it with its folder
	}
	s.site.added = nil
	return root.Close()
}
