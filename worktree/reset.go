package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// prepare makes the slot a clean checkout of commit. A slot that cannot
// be reset is made anew: it is idle, so only its caches are lost.
func (s *Slot) prepare(ctx context.Context, commit string, anew bool) (err error) {
	if !git.IsID(commit) {
		if commit, err = s.repo.git().Here().Resolve(ctx, commit); err != nil {
			return err
		}
	}
	want, err := s.pool.listings.get(ctx, s.repo.git(), commit)
	if err != nil {
		return err
	}
	s.base.Store(&commit)
	s.submodules, s.glance = newCone(s.lease.Paths).filter(want.submodules), nil
	defer func() {
		if err != nil {
			s.site.census = nil
		}
	}()
	if anew || !s.site.admin.Serves(s.Dir()) || !disk.IsFolder(s.Dir()) || s.site.mount() != nil || s.reset(ctx, want) != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.create(ctx, want); err != nil {
			return errors.Join(err, s.pool.remove(s.site))
		}
		if err := s.reset(ctx, want); err != nil {
			return err
		}
	}
	if err := s.copyIncluded(ctx, want); err != nil {
		return err
	}
	s.site.holds(want)
	// In the middle of a lease, a new census would hide what a command has written meanwhile.
	if s.record.Base == "" {
		s.takeCensus()
	}
	return nil
}

// holds notes that the tracked files and our index are those of a commit.
func (s *site) holds(files *listing) {
	s.files, s.ourIndex, s.tasksIndex = files, disk.StampOf(s.record(indexFile)), disk.StampOf(s.admin.Path("index"))
}

// An overlay comes to hold tracked files of its own, by landings and by edits, and each lease looks at them all.
// Beyond so many it starts again from a shared checkout: early if that loses no ignored file.
const maxOwnFiles, maxOwnFilesIfBare = 5000, 300

func (s *site) hasDrifted() bool {
	if s.state.Strategy != Overlay || s.census == nil || s.census.Files() <= maxOwnFilesIfBare {
		return false
	}
	tracked, others := s.census.Tally(func(file string) bool { return s.files.file(file) != git.Entry{} })
	return tracked > maxOwnFiles || tracked > maxOwnFilesIfBare && others == 0
}

// create registers a worktree, empty or with the files of an image, in place of whatever the site held.
func (s *Slot) create(ctx context.Context, want *listing) (err error) {
	if s.exposed.Load() {
		s.inside.Load().box.Stop()
	}
	if err := s.pool.remove(s.site); err != nil {
		return err
	}
	if err := os.MkdirAll(s.site.modules(), 0o700); err != nil {
		return err
	}
	s.pool.registry.Lock()
	s.site.admin, err = s.repo.git().AddWorktree(ctx, s.Dir(), want.commit, s.pool.lockReason())
	s.pool.registry.Unlock()
	if err != nil {
		return err
	}
	s.isNew, s.site.state = true, siteState{
		CommonDir: s.repo.commonDir(), Admin: filepath.Base(string(s.site.admin)),
		Strategy: s.lease.Strategy, Paths: newCone(s.lease.Paths),
	}
	if s.lease.Strategy != Reuse {
		if err := s.furnish(ctx, want); err != nil {
			return err
		}
	}
	if s.site.state.Exposed = s.exposed.Load(); s.site.state.Exposed {
		s.inside.Store(s.newSandbox())
	}
	return s.site.saveState()
}

// reset leaves in the slot only the commit's files, what setup made and ignored
// files. It works from our own index, so nothing that a task did to its index matters.
func (s *Slot) reset(ctx context.Context, want *listing) error {
	admin, index := s.site.admin, s.site.record(indexFile)
	if err := errors.Join(s.forgetGit(ctx), admin.Link(), disk.Remove(index+".lock"), s.removeLeftovers()); err != nil {
		return err
	}
	if err := s.expireSetup(ctx); err != nil {
		return err
	}
	made := len(s.site.state.Setup.Edits)
	if s.resetTouched(ctx, want) != nil {
		if err := s.resetAll(ctx, want); err != nil {
			return err
		}
	}
	if err := s.resetSubmodules(ctx, "", s.submodules); err != nil {
		return err
	}
	if len(s.site.state.Setup.Edits) < made {
		return s.reset(ctx, want) // setup will run again after all, and must find none of its files
	}
	return errors.Join(s.restoreSetupFolders(), admin.ClearLog())
}

func (s *Slot) forgetGit(ctx context.Context) error {
	return s.repo.git().Checkout(string(s.site.admin), "").Forget(ctx, s.Base())
}

// resetAll has git look at every file.
func (s *Slot) resetAll(ctx context.Context, want *listing) error {
	if err := errors.Join(s.site.state.Paths.save(s.site.admin), s.checkOut(ctx)); err != nil {
		return err
	}
	tracked := disk.Tracked{Folders: want.folderSizes(), IsFile: func(file string) bool { return want.file(file).IsRegular() }}
	strays, err := s.site.sweeper.Sweep(s.Dir(), tracked, s.pool.modes)
	if err == nil && (strays || len(s.site.state.Setup.Edits) > 0 || len(s.site.state.Paths) > 0) {
		err = s.checkout(s.site.record(indexFile)).Clean(ctx)
	}
	return err
}

// checkOut sets HEAD, both indexes and the files that ours tracks.
func (s *Slot) checkOut(ctx context.Context) error {
	index, tasksIndex := s.site.record(indexFile), s.site.admin.Path("index")
	ours, made := s.checkout(index), s.site.state.Setup.Edits
	if len(s.site.state.Paths) > 0 {
		ours = ours.Sparse()
	}
	if len(made) == 0 {
		if err := ours.Detach(ctx, s.Base()); err != nil {
			return err
		}
		return disk.CopyIndex(index, tasksIndex)
	}
	tree, err := s.edited(ctx, s.Base(), made)
	if err != nil {
		return err
	}
	if err := ours.ForceFiles(ctx, tree); err != nil {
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
		// It may be gone already, or git clean takes it with its folder. Folders that it leaves empty go too.
		for root.Remove(file) == nil && s.site.files != nil && path.Dir(file) != "." && !s.site.files.hasFolder(path.Dir(file)) {
			file = path.Dir(file)
		}
	}
	s.site.added = nil
	return root.Close()
}
