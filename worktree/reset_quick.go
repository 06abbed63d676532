package worktree

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/proc"
)

// survey looks only where a change can be: in an overlay, that is the upper layer.
func (s *site) survey() disk.Survey {
	survey := disk.Survey{Root: s.dir, Enter: s.files.hasFolder}
	if s.state.Strategy == Overlay {
		layers := s.layers()
		survey.Root, survey.Veil = layers.Upper, layers.Veil
	}
	return survey
}

// takeCensus records that the files are those of the base, and ignored ones. Without a census all goes the long way.
func (s *Slot) takeCensus() {
	earlier := s.site.census
	s.site.census = nil
	if !s.pool.stampsHold || len(s.site.state.Setup.Edits) > 0 {
		return
	}
	if census, _, err := s.site.survey().Take(earlier); err == nil && census.Settle(s.site.record("")) == nil {
		s.site.census, s.site.counted, s.site.rules = census, s.site.files.commit, s.outsideRules()
	}
}

func (s *Slot) outsideRules() [3]disk.Stamp {
	info, home := filepath.Join(s.repo.commonDir(), "info"), proc.Getenv(s.lease.Env, "HOME")
	return [3]disk.Stamp{
		disk.StampOf(info + "/exclude"), disk.StampOf(info + "/attributes"),
		disk.StampOf(cmp.Or(proc.Getenv(s.lease.Env, "XDG_CONFIG_HOME"), home+"/.config") + "/git/ignore"),
	}
}

// changes returns all in which the slot may differ from the commit that it was last reset to.
func (s *Slot) changes(ctx context.Context) (disk.Changes, error) {
	if s.site.census == nil || s.site.rules != s.outsideRules() {
		return disk.Changes{}, errUnusual
	}
	_, changes, err := s.site.survey().Take(s.site.census)
	// A file that a move added, and that the task then deleted, is as the census has it.
	moved, movedErr := s.repo.git().ChangedPaths(ctx, s.site.counted, s.site.files.commit)
	changes.Touched = append(changes.Touched, moved...)
	// An overlay's census lacks the files below it, so it cannot tell that a new folder has taken the place of one.
	for _, dir := range changes.Closed {
		if file := s.site.files.file(dir); file != (git.Entry{}) && !file.IsSubmodule() {
			changes.Touched = append(changes.Touched, dir)
		}
	}
	if err != nil || movedErr != nil || slices.ContainsFunc(changes.Touched, steersGit) || slices.ContainsFunc(changes.Closed, steersGit) {
		return disk.Changes{}, errUnusual
	}
	return changes, nil
}

// resetTouched is resetAll at a cost that follows what was touched since the census, and what the new base changes.
func (s *Slot) resetTouched(ctx context.Context, want *listing) error {
	was, index := s.site.files, s.site.record(indexFile)
	if s.site.census == nil || len(s.site.state.Paths) > 0 || disk.StampOf(index) != s.site.ourIndex {
		return errUnusual
	}
	moves, err := s.repo.git().Edits(ctx, was.commit, want.commit)
	if err != nil || slices.ContainsFunc(moves, func(e git.Edit) bool { return steersGit(e.Path) || e.Old.IsSubmodule() || e.New.IsSubmodule() }) {
		return errUnusual
	}
	missing, strays, err := s.removeTouched(ctx)
	if err != nil {
		return err
	}
	ours := s.checkout(index)
	if err := ours.CleanAmong(ctx, strays); err != nil {
		return err
	}
	if err := rewrite(ctx, ours, was, want, git.Paths(moves), missing); err != nil {
		return err
	}
	return errors.Join(disk.CopyIndex(index, s.site.admin.Path("index")), s.checkout("").PutHead(ctx, want.commit))
}

// rewrite writes the files that differ between two commits, and those that are missing.
func rewrite(ctx context.Context, g git.Checkout, was, want *listing, moved, missing []string) error {
	missing = slices.DeleteFunc(missing, func(file string) bool { return was.file(file) != want.file(file) })
	// git restore does both in one process, but tries each path on every file.
	const few = 64
	swapped := slices.ContainsFunc(moved, func(file string) bool { return was.hasFolder(file) || want.hasFolder(file) })
	if len(moved) > 0 && len(moved)+len(missing) <= few && !swapped {
		return g.RestoreFrom(ctx, want.commit, append(moved, missing...))
	}
	if len(moved) > 0 {
		if err := g.Switch(ctx, was.commit, want.commit); err != nil {
			return err
		}
	}
	return g.Restore(ctx, missing)
}

// removeTouched removes the tracked files that were touched, and returns them and the untracked paths that may need cleaning.
func (s *Slot) removeTouched(ctx context.Context) (missing, strays []string, err error) {
	was := s.site.files
	changes, err := s.changes(ctx)
	if err != nil {
		return nil, nil, err
	}
	view := folderView{root: s.Dir(), folders: map[string]bool{".": true}}
	for _, dir := range changes.Folders {
		if view.stamp(dir).IsFolder() {
			err = errors.Join(err, s.pool.modes.Restore(filepath.Join(s.Dir(), dir)))
		}
	}
	strays = slices.DeleteFunc(changes.Closed, func(dir string) bool { return was.submodules[dir].IsSubmodule() })
	for _, touched := range changes.Touched {
		stamp, tracked := view.stamp(touched), was.filesAt(touched)
		switch {
		case stamp.IsFolder() && len(tracked) > 0:
			return nil, nil, errUnusual
		case len(tracked) == 0 && (stamp.IsFile() || stamp.IsFolder()):
			strays = append(strays, touched)
		case stamp.Exists():
			err = errors.Join(err, disk.Remove(filepath.Join(s.Dir(), touched)))
		}
		missing = append(missing, tracked...)
	}
	if len(strays) > maxPathspecs {
		return nil, nil, errUnusual
	}
	return missing, strays, err
}
