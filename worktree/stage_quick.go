package worktree

import (
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// errUnusual ends a short cut. The long way has git look at every file.
var errUnusual = errors.New("the change is not of a kind that has a short cut")

// maxPathspecs bounds the paths given to one git command, which tries each on every file.
const maxPathspecs = 512

// steersGit reports whether a file bears on how git treats others.
func steersGit(file string) bool {
	name := strings.ToLower(path.Base(file))
	return name == ".git" || name == ".gitignore" || name == ".gitattributes" || name == ".gitmodules"
}

// suspects are all the files that may differ from the base.
type suspects struct {
	// tracked holds their entries in the task's index, which are zero for new files.
	tracked map[string]git.Entry
	// stamps holds those that are on the disk.
	stamps map[string]disk.Stamp
	// others are the untracked paths that git has yet to sort into ignored files and new ones.
	others []string
}

// glance is the result of staging some suspects.
type glance struct {
	suspects
	files staged
}

// stageTouched is stage at a cost that follows the change: git sees only what has
// been touched since the census. The result has no index. With recall, it starts
// no process to store files that are as they were at the last call.
func (s *Slot) stageTouched(ctx context.Context, recall bool) (files staged, err error) {
	started := time.Now()
	found, err := s.findSuspects(ctx)
	if err != nil {
		return staged{}, err
	}
	last := s.glance
	if !recall {
		last = nil
	}
	// Otherwise the process that stores the new files also finds them.
	if last != nil || len(s.submodules) > 0 || len(found.stamps)+len(found.others) > maxPathspecs {
		if err := s.listUntracked(ctx, &found); err != nil {
			return staged{}, err
		}
	}
	if last != nil && maps.Equal(last.tracked, found.tracked) && maps.Equal(last.stamps, found.stamps) {
		return last.files, nil
	}
	stored, err := s.store(ctx, found)
	if err != nil {
		return staged{}, err
	}
	settled := len(s.submodules) == 0
	for _, stamp := range found.stamps {
		settled = settled && stamp.Before(started.Add(-clockTick))
	}
	for _, file := range slices.Sorted(maps.Keys(found.tracked)) {
		if old := s.site.files.file(file); old != stored[file] {
			files.edits = append(files.edits, git.Edit{Path: file, Old: old, New: stored[file]})
		}
	}
	if files.tree, err = s.repo.git().TreeWith(ctx, s.Base(), files.edits); err != nil {
		return staged{}, err
	}
	if s.glance = nil; settled {
		s.glance = &glance{found, files}
	}
	err = s.stageSubmodules(ctx, &files)
	return files, err
}

// store returns the entries of the suspects that are on the disk, and adds the new files among found.others to found.
func (s *Slot) store(ctx context.Context, found suspects) (map[string]git.Entry, error) {
	present := map[string]git.Entry{}
	for file := range found.stamps {
		present[file] = found.tracked[file]
	}
	index, err := s.privateIndex("touched")
	if err != nil {
		return nil, err
	}
	stored, err := s.checkout(index).Store(ctx, present, found.others)
	for file, entry := range stored {
		if _, known := present[file]; !known && (entry.IsSubmodule() || !s.addNew(found, file)) {
			return nil, errUnusual
		}
	}
	return stored, err
}

// addNew reports false for a file that has gone again.
func (s *Slot) addNew(found suspects, file string) bool {
	if _, known := found.tracked[file]; !known {
		found.tracked[file] = s.site.files.file(file)
	}
	found.stamps[file] = disk.StampOf(filepath.Join(s.Dir(), file))
	return found.stamps[file].IsFile()
}

// clockTick is the longest that a file system with a census goes on giving changes the same time.
const clockTick = 50 * time.Millisecond

func (s *Slot) findSuspects(ctx context.Context) (suspects, error) {
	if !s.site.admin.Serves(s.Dir()) || len(s.Base()) != 40 {
		return suspects{}, errUnusual
	}
	changes, err := s.changes(ctx)
	if err != nil {
		return suspects{}, err
	}
	// Outside a sparse slot's paths, the .gitignore and .gitattributes that apply are only in the index.
	if slices.ContainsFunc(slices.Concat(changes.Touched, changes.Closed), func(at string) bool { return !s.site.state.Paths.has(at) }) {
		return suspects{}, errUnusual
	}
	view := folderView{root: s.Dir(), folders: map[string]bool{".": true}}
	found := suspects{tracked: maps.Clone(s.submodules), stamps: map[string]disk.Stamp{}}
	found.others = slices.DeleteFunc(changes.Closed, func(dir string) bool { return s.submodules[dir].IsSubmodule() })
	for _, touched := range changes.Touched {
		for _, file := range s.site.files.filesAt(touched) {
			if s.site.state.Paths.has(file) || view.stamp(file).Exists() {
				found.tracked[file] = s.site.files.file(file)
			}
		}
		if stamp := view.stamp(touched); stamp.IsFolder() || stamp.IsFile() && found.tracked[touched] == (git.Entry{}) {
			found.others = append(found.others, touched)
		}
	}
	staged, restaged, err := s.stagedByTask(ctx)
	if err != nil {
		return suspects{}, err
	}
	for _, e := range staged {
		found.tracked[e.Path] = e.New
	}
	for file, entry := range found.tracked {
		switch stamp := view.stamp(file); {
		case entry.IsSubmodule() && stamp.IsFolder(), !entry.IsSubmodule() && stamp.IsFile():
			found.stamps[file] = stamp
		// An index that the task has written may say that a missing file is only left out of a sparse checkout.
		case restaged, entry.IsSubmodule(), steersGit(file), stamp.Exists() && !stamp.IsFolder():
			return suspects{}, errUnusual
		}
	}
	return found, nil
}

// stagedByTask returns what the task's index adds to the base or changes in it, and whether that index has been written at all.
func (s *Slot) stagedByTask(ctx context.Context) (edits []git.Edit, restaged bool, err error) {
	index := s.site.admin.Path("index")
	if disk.StampOf(index) == s.site.tasksIndex {
		return nil, false, nil
	}
	edits, err = s.checkout(index).Staged(ctx, s.Base())
	if slices.ContainsFunc(edits, func(e git.Edit) bool { return e.New == git.Entry{} || e.New.IsSubmodule() || e.Old.IsSubmodule() }) {
		return nil, true, errUnusual
	}
	return edits, true, err
}

// listUntracked replaces found.others by the files at and below them that are not ignored.
func (s *Slot) listUntracked(ctx context.Context, found *suspects) error {
	empty, err := s.privateIndex("touched")
	if err != nil || len(found.others) > maxPathspecs {
		return errUnusual
	}
	files, err := s.checkout(empty).UntrackedAmong(ctx, found.others)
	found.others = nil
	for _, file := range files {
		if strings.HasSuffix(file, "/") || !s.addNew(*found, file) {
			return errUnusual
		}
	}
	return err
}

// folderView looks at files as git does, to which nothing lies beyond a symlink.
type folderView struct {
	root    string
	folders map[string]bool
}

func (v folderView) stamp(file string) disk.Stamp {
	dir := path.Dir(file)
	if _, known := v.folders[dir]; !known {
		v.folders[dir] = v.stamp(dir).IsFolder()
	}
	if !v.folders[dir] {
		return disk.Stamp{}
	}
	return disk.StampOf(filepath.Join(v.root, file))
}
