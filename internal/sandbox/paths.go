package sandbox

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// access is what commands can do at and below a path. Of two for one path, the greater holds.
type access int

const (
	readable access = iota
	writable
	private // empty, writable and the sandbox's own
	hidden
)

// layout gives real paths their access. What it does not cover is readable.
type layout map[string]access

func newLayout(p Policy) layout {
	l := layout{}
	l.add(readable, p.Readable...)
	l.add(writable, p.Writable...)
	l.add(writable, p.Git.Private)
	if l.add(readable, p.Git.WorkTree); !p.Git.ReadOnly {
		l.add(writable, p.Git.WorkTree)
	}
	l.add(hidden, p.Hidden...)
	return l
}

// add passes over paths that do not exist.
func (l layout) add(a access, paths ...string) {
	for _, path := range paths {
		if path, ok := realPath(path); ok && path != "/" {
			l[path] = max(l[path], a)
		}
	}
}

func (l layout) at(path string) access {
	for ; path != "/"; path = filepath.Dir(path) {
		if a, ok := l[path]; ok {
			return a
		}
	}
	return readable
}

// outermostFirst returns the paths so that each follows those that hold it.
func (l layout) outermostFirst() []string {
	return slices.SortedFunc(maps.Keys(l), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
}

func realPath(path string) (string, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, err == nil && filepath.IsAbs(path)
}
