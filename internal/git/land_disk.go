package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// diskView finds the untracked and ignored files in the way of some edits.
type diskView struct {
	root string
	// removed holds the files that the edits delete, by their path in lower case.
	removed map[string][]string
}

func newDiskView(root string, edits []Edit) diskView {
	d := diskView{root: root, removed: map[string][]string{}}
	for _, edit := range edits {
		if folded := strings.ToLower(edit.Path); edit.New == (Entry{}) {
			d.removed[folded] = append(d.removed[folded], edit.Path)
		}
	}
	return d
}

func (d diskView) lstat(file string) fs.FileInfo {
	info, _ := os.Lstat(filepath.Join(d.root, file)) // what cannot be seen is left to git
	return info
}

func (d diskView) hasFile(file string) bool {
	info := d.lstat(file)
	return info != nil && !info.IsDir()
}

// removes allows for file systems that take Foo and foo for one name.
func (d diskView) removes(file string) bool {
	for _, removed := range d.removed[strings.ToLower(file)] {
		if removed == file || os.SameFile(d.lstat(removed), d.lstat(file)) {
			return true
		}
	}
	return false
}

// clash returns a file that edit would destroy, or "".
func (d diskView) clash(edit Edit) string {
	if edit.New == (Entry{}) {
		return ""
	}
	for i, c := range []byte(edit.Path) {
		if dir := edit.Path[:i]; c == '/' && d.hasFile(dir) {
			if d.removes(dir) {
				return ""
			}
			return dir
		}
	}
	switch info := d.lstat(edit.Path); {
	case info == nil:
	case info.IsDir() && !edit.New.IsSubmodule():
		return d.survivorIn(edit.Path)
	case !info.IsDir() && edit.Old == Entry{} && !d.removes(edit.Path):
		return edit.Path
	}
	return ""
}

func (d diskView) survivorIn(dir string) (survivor string) {
	_ = filepath.WalkDir(filepath.Join(d.root, dir), func(file string, entry fs.DirEntry, err error) error {
		file = strings.TrimPrefix(file, d.root+"/")
		if err != nil || !entry.IsDir() && !d.removes(file) {
			survivor = file
			return fs.SkipAll
		}
		return nil
	})
	return survivor
}
