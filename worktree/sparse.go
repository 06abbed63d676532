package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// cone lists the folders of a sparse slot, sorted, none within another. As in git's
// cone mode, the slot also has the files in the folders above them. Without any it has all.
type cone []string

func newCone(paths []string) (c cone) {
	paths = slices.Clone(paths)
	for i := range paths {
		paths[i] = path.Clean("/" + paths[i])[1:]
	}
	slices.Sort(paths)
	for _, dir := range slices.Compact(paths) {
		if dir == "" || strings.Contains(dir, "\n") { // no pattern can name that
			return nil
		}
		if !slices.ContainsFunc(c, func(above string) bool { return strings.HasPrefix(dir, above+"/") }) {
			c = append(c, dir)
		}
	}
	return c
}

func (c cone) has(file string) bool {
	parent, _ := path.Split(file)
	return len(c) == 0 || slices.ContainsFunc(c, func(dir string) bool {
		return strings.HasPrefix(file, dir+"/") || strings.HasPrefix(dir, parent)
	})
}

func (c cone) filter(files map[string]git.Entry) map[string]git.Entry {
	if len(c) > 0 {
		files = maps.Clone(files)
		maps.DeleteFunc(files, func(file string, _ git.Entry) bool { return !c.has(file) })
	}
	return files
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// save writes the patterns that git sparse-checkout would. That command also changes the repository's settings.
func (c cone) save(admin git.Admin) error {
	if len(c) == 0 {
		return nil
	}
	patterns, seen := "/*\n!/*/\n", map[string]bool{}
	for _, dir := range c {
		dir = "/" + patternEscaper.Replace(dir) + "/"
		for i := 1; i < len(dir)-1; i++ {
			if above := dir[:i+1]; dir[i] == '/' && !seen[above] {
				patterns, seen[above] = patterns+above+"\n!"+above+"*/\n", true
			}
		}
		patterns += dir + "\n"
	}
	return errors.Join(os.MkdirAll(admin.Path("info"), 0o777), os.WriteFile(admin.Path("info/sparse-checkout"), []byte(patterns), 0o666))
}

// startSparseIndex is startIndex where a file outside the cone that is not on the disk
// is never a deletion, whatever has become of the marks in the task's index.
func (s *Slot) startSparseIndex(ctx context.Context, index string, copied bool) (absent []git.Edit, err error) {
	g := s.checkout(index)
	if !copied {
		if err := disk.Remove(index); err != nil {
			return nil, err
		}
	}
	if absent, err = s.reveal(ctx, g, s.Dir(), index, s.Base()); err != nil {
		return nil, err
	}
	absent = slices.DeleteFunc(absent, func(e git.Edit) bool { return !s.site.state.Paths.has(e.Path) })
	entries, err := g.Index(ctx)
	for _, e := range entries {
		if !s.site.state.Paths.has(e.Path) && !disk.Exists(filepath.Join(s.Dir(), e.Path)) {
			absent = append(absent, git.Edit{Path: e.Path, New: e.Entry})
		}
	}
	return absent, err
}
