package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// RemoveKilledLocks removes the locks of a move whose git processes were killed.
// The branch's lock is known by its content, and the others by being made with it.
func (r Repo) RemoveKilledLocks(m BranchMove, holders []Holder) error {
	const together = 2 * time.Second
	lock := r.branchLock(m.Branch)
	held, err := os.Stat(lock)
	if err != nil || readStateFile("", lock) != m.To {
		return nil
	}
	others := []string{filepath.Join(r.gitDir, "HEAD.lock")}
	for _, h := range holders {
		others = append(others, h.ownLocks()...)
	}
	for _, other := range others {
		info, err := os.Stat(other)
		if err != nil || info.ModTime().Sub(held.ModTime()).Abs() > together {
			continue
		}
		if err := os.Remove(other); err != nil {
			return err
		}
	}
	return os.Remove(lock)
}

// Retreat undoes as much of Advance(from, to) as was done. It leaves every path
// that has since been edited, staged or committed by someone else.
func (h Holder) Retreat(ctx context.Context, from, to string) error {
	head, err := h.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	edits, err := h.Edits(ctx, from, to)
	if err != nil {
		return err
	}
	committed, err := h.ChangedPaths(ctx, from, head)
	if err != nil {
		return err
	}
	edits = slices.DeleteFunc(edits, func(edit Edit) bool {
		_, found := slices.BinarySearch(committed, edit.Path)
		return found
	})
	done, torn, err := h.traces(ctx, edits)
	if err != nil {
		return err
	}
	if err := h.revertEdits(ctx, head, done); err != nil {
		return err
	}
	return h.restoreTorn(ctx, torn)
}

// traces finds the edits that were carried out, and those cut off half way.
func (h Holder) traces(ctx context.Context, edits []Edit) (done, torn []Edit, err error) {
	local, err := h.localEdits(ctx)
	if err != nil {
		return nil, nil, err
	}
	unwritten, err := h.unlikeNew(ctx, edits)
	if err != nil {
		return nil, nil, err
	}
	disk := newDiskView(h.workTree, nil)
	for _, edit := range edits {
		own, removal := local[edit.Path], edit.New == Entry{}
		switch {
		case own.staged:
			if own.index == edit.New && !own.modified {
				done = append(done, edit)
			}
		case removal && own.missing, !removal && !edit.New.IsSubmodule() && !unwritten[edit.Path]:
			done = append(done, edit)
		case own.missing, !removal && disk.hasFile(edit.Path) && h.isCutShort(ctx, edit) && (own.modified || edit.Old == Entry{}):
			torn = append(torn, edit)
		}
	}
	return done, torn, nil
}

// unlikeNew returns the paths whose files do not hold what the edits put there.
func (h Holder) unlikeNew(ctx context.Context, edits []Edit) (unlike map[string]bool, err error) {
	unlike = map[string]bool{}
	return unlike, h.withScratchIndex(func(c Checkout) error {
		added := slices.DeleteFunc(slices.Clone(edits), func(edit Edit) bool { return edit.New == Entry{} })
		if err := errors.Join(c.stageEdits(ctx, added), c.refreshStats(ctx)); err != nil {
			return err
		}
		out, err := c.run(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules")
		for _, file := range splitZ(out) {
			unlike[file] = true
		}
		return err
	})
}

// isCutShort reports whether a file holds whole pages from the start of its new content.
func (h Holder) isCutShort(ctx context.Context, edit Edit) bool {
	const page = 4096
	file := filepath.Join(h.workTree, edit.Path)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size()%page != 0 {
		return false
	}
	written, err := os.ReadFile(file)
	if err != nil {
		return false
	}
	whole, err := h.run(ctx, "cat-file", "--filters", "--path="+edit.Path, edit.New.ID)
	return len(written) == 0 || err == nil && strings.HasPrefix(whole, string(written))
}

// revertEdits has git take back edits that are in the files, and perhaps in the index.
func (h Holder) revertEdits(ctx context.Context, head string, edits []Edit) error {
	reversed := make([]Edit, len(edits))
	for i, edit := range edits {
		reversed[i] = Edit{Path: edit.Path, Old: edit.New, New: edit.Old}
	}
	disk := newDiskView(h.workTree, reversed)
	var safe, present []Edit
	for i, edit := range edits {
		if disk.clash(reversed[i]) != "" {
			continue
		}
		// Staging what a sparse checkout leaves out would bring it in.
		if safe = append(safe, edit); edit.New == (Entry{}) || disk.hasFile(edit.Path) {
			present = append(present, edit)
		}
	}
	if len(safe) == 0 {
		return nil
	}
	reached, err := h.TreeWith(ctx, head, safe)
	if err != nil {
		return err
	}
	if err := h.stageEdits(ctx, present); err != nil {
		return err
	}
	return h.Advance(ctx, reached, head)
}

func (h Holder) restoreTorn(ctx context.Context, torn []Edit) error {
	var tracked []string
	disk := newDiskView(h.workTree, nil)
	for _, edit := range torn {
		if disk.hasFile(edit.Path) {
			if err := os.Remove(filepath.Join(h.workTree, edit.Path)); err != nil {
				return err
			}
		}
		if edit.Old != (Entry{}) && disk.clash(Edit{Path: edit.Path, New: edit.Old}) == "" {
			tracked = append(tracked, edit.Path)
		}
	}
	if len(tracked) == 0 {
		return nil
	}
	_, err := h.do(ctx, call{
		args:  []string{"checkout-index", "--force", "--index", "-z", "--stdin"},
		stdin: joinZ(tracked), write: "restore-files",
	})
	return err
}
