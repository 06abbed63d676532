package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"coppice/internal/disk"
)

// localEdit is how a tracked path differs from HEAD in a checkout.
type localEdit struct {
	index                     Entry
	staged, modified, missing bool
}

// localEdits looks at and below paths or, without any, at every file.
func (h Holder) localEdits(ctx context.Context, paths ...string) (map[string]localEdit, error) {
	out, err := h.do(ctx, call{env: literalPaths, args: append([]string{
		"status", "--porcelain=v2", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty", "--",
	}, paths...)})
	if err != nil {
		return nil, err
	}
	local := map[string]localEdit{}
	for _, record := range splitZ(out) {
		switch record[0] {
		case 'u':
			return nil, h.unresolved(strings.SplitN(record, " ", 11)[10])
		case '1':
			f := strings.SplitN(record, " ", 9)
			edit := localEdit{staged: f[1][0] != '.', missing: f[1][1] == 'D'}
			if f[4] != "000000" {
				edit.index = Entry{Mode: f[4], ID: f[7]}
			}
			// A landing moves a submodule's pointer and never its files.
			if edit.modified = f[1][1] != '.' && !edit.index.IsSubmodule(); edit.staged || edit.modified {
				local[f[8]] = edit
			}
		}
	}
	return local, nil
}

func (h Holder) unresolved(file string) *Obstacle {
	return &Obstacle{Why: fmt.Sprintf("%q has an unresolved conflict in %s", file, h.workTree)}
}

// nearby returns the paths at and below which a local edit could be in the way of
// edits, or none if it is quicker to look at every file than to match so many.
func (h Holder) nearby(edits []Edit) (paths []string) {
	const most = 100
	if len(edits) > most {
		return nil
	}
	for _, edit := range edits {
		top := edit.Path
		for dir := path.Dir(top); dir != "."; dir = path.Dir(dir) {
			if !disk.IsFolder(filepath.Join(h.workTree, dir)) {
				top = dir
			}
		}
		paths = append(paths, top)
	}
	return paths
}

// addHiddenEdits compares the files that git was told not to look at, with
// --assume-unchanged or --skip-worktree. git can miss an edit to those.
// It also finds a conflict anywhere in the index.
func (h Holder) addHiddenEdits(ctx context.Context, local map[string]localEdit, edits []Edit) error {
	tracked := map[string]Entry{}
	for _, edit := range edits {
		if _, known := local[edit.Path]; !known && edit.Old != (Entry{}) {
			tracked[edit.Path] = edit.Old
		}
	}
	out, err := h.run(ctx, "ls-files", "-v", "-z", "--sparse")
	if err != nil {
		return err
	}
	var hidden []Edit
	disk := newDiskView(h.workTree, nil)
	for _, record := range splitZ(out) {
		if record[0] == 'M' {
			return h.unresolved(record[2:])
		}
		if old, ok := tracked[record[2:]]; ok && record[0] != 'H' && disk.hasFile(record[2:]) {
			hidden = append(hidden, Edit{Path: record[2:], New: old})
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	modified, err := h.unlikeNew(ctx, hidden)
	for file := range modified {
		local[file] = localEdit{modified: true}
	}
	return err
}

// CheckClear returns an *Obstacle if the edits would touch an uncommitted,
// untracked or ignored file. git itself would overwrite the ignored ones.
func (h Holder) CheckClear(ctx context.Context, edits []Edit) error {
	local, err := h.localEdits(ctx, h.nearby(edits)...)
	if err != nil {
		return err
	}
	if err := h.addHiddenEdits(ctx, local, edits); err != nil {
		return err
	}
	below := map[string]string{} // a staged file in each folder that has one
	for file, edit := range local {
		for dir := path.Dir(file); dir != "." && edit.staged && edit.index != (Entry{}); dir = path.Dir(dir) {
			below[dir] = max(below[dir], file)
		}
	}
	disk := newDiskView(h.workTree, edits)
	obstacle := Obstacle{Paths: map[string]string{}}
	for _, edit := range edits {
		own, edited := local[edit.Path]
		if own.staged && own.index == edit.New && (edit.New != Entry{} || !disk.hasFile(edit.Path)) {
			continue // git leaves alone what is already staged as it will be
		}
		file, state := edit.Path, "has uncommitted changes"
		if !edited {
			file = stagedClash(edit, local, below)
		}
		if file == "" {
			file, state = disk.clash(edit), "is untracked or ignored"
		}
		if file == "" {
			continue
		}
		obstacle.Why = h.inTheWay(file, state)
		obstacle.Paths[edit.Path] = obstacle.Why
	}
	if len(obstacle.Paths) == 0 {
		return nil
	}
	return &obstacle
}

func (h Holder) inTheWay(file, state string) string {
	return fmt.Sprintf("%q in %s %s and would be overwritten; commit, stash or move it", file, h.workTree, state)
}

// stagedClash returns a staged file that is a folder of what edit adds, or lies in it.
func stagedClash(edit Edit, local map[string]localEdit, below map[string]string) string {
	if edit.New == (Entry{}) {
		return ""
	}
	for dir := path.Dir(edit.Path); dir != "."; dir = path.Dir(dir) {
		if own := local[dir]; own.staged && own.index != (Entry{}) {
			return dir
		}
	}
	return below[edit.Path]
}

var readTreeRefused = regexp.MustCompile(`(?s)(?:Entry|Updating|working tree file) '(.*?)' (?:not uptodate|would )`)

// Advance takes the files and the index from one commit to another, keeping
// local edits to other paths. After an *Obstacle nothing has been touched.
func (h Holder) Advance(ctx context.Context, from, to string) error {
	advance := call{args: []string{"read-tree", "-m", "-u", from, to}, write: "advance-checkout"}
	_, err := h.do(ctx, advance)
	if said(err, readTreeRefused) {
		// read-tree takes a file that was only touched for a modified one.
		if err = h.refreshStats(ctx); err == nil {
			_, err = h.do(ctx, advance)
		}
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		if file := readTreeRefused.FindStringSubmatch(failure.Stderr); file != nil {
			why := h.inTheWay(file[1], "has local changes")
			return &Obstacle{Why: why, Paths: map[string]string{file[1]: why}}
		}
	}
	return lockAsObstacle(err)
}

func (c Checkout) refreshStats(ctx context.Context) error {
	_, err := c.do(ctx, call{args: []string{"update-index", "--ignore-submodules", "--refresh"}, write: "refresh-index"})
	if exited(err, 1) { // some files are modified; -q would hide a busy lock as well
		return nil
	}
	return err
}
