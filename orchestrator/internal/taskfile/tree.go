package taskfile

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// tree holds the tracked files and their folders.
type tree struct {
	paths   []string // sorted
	folders map[string]bool
}

func newTree(files []string) tree {
	folders := map[string]bool{}
	for _, file := range files {
		for dir := path.Dir(file); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	paths := slices.AppendSeq(slices.Clone(files), maps.Keys(folders))
	slices.Sort(paths)
	return tree{paths: paths, folders: folders}
}

// glob returns the matching paths in order; only folders if pattern ends in a slash.
func (t tree) glob(pattern string) ([]string, error) {
	onlyFolders := strings.HasSuffix(pattern, "/")
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")
	if !doublestar.ValidatePattern(pattern) {
		return nil, doublestar.ErrBadPattern
	}
	// Searching only under the literal start keeps a file of many globs fast.
	prefix := pattern
	if i := strings.IndexAny(pattern, `*?[{\`); i >= 0 {
		prefix = strings.TrimSuffix(pattern[:i], "/") // "a/**" matches "a"
	}
	start, _ := slices.BinarySearch(t.paths, prefix)
	var matches []string
	for _, p := range t.paths[start:] {
		if !strings.HasPrefix(p, prefix) {
			break
		}
		if (!onlyFolders || t.folders[p]) && doublestar.MatchUnvalidated(pattern, p) {
			matches = append(matches, p)
		}
	}
	return matches, nil
}
