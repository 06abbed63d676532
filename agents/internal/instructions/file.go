package instructions

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/frontmatter"
)

var (
	errOutside = errors.New("it is outside the project")
	errVetoed  = errors.New("agents may not read it")
)

// scope is a folder of instructions. Links and imports cannot leave a confined one.
type scope struct {
	dir      string
	confined bool
}

type file struct {
	scope scope
	path  string
}

func (s scope) file(parts ...string) file {
	return file{s, filepath.Join(s.dir, filepath.Join(parts...))}
}

// relative returns path from the scope's folder, which may itself be behind a link.
func (s scope) relative(path string) (string, bool) {
	if rel, err := filepath.Rel(s.dir, path); err == nil && filepath.IsLocal(rel) {
		return rel, true
	}
	dir, err := filepath.EvalSymlinks(s.dir)
	if err != nil {
		return "", false
	}
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

func (f file) label() string {
	if rel, ok := f.scope.relative(f.path); ok && f.scope.confined {
		return rel
	}
	return f.path
}

// resolve returns the file's path without links.
func (f file) resolve() (string, error) {
	if _, err := os.Lstat(f.path); err != nil { // most are absent, which one call tells
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(f.path)
	if err != nil || !f.scope.confined {
		return resolved, err
	}
	rel, ok := f.scope.relative(resolved)
	if !ok || slices.Contains(strings.Split(strings.ToLower(rel), "/"), ".git") {
		return "", errOutside
	}
	return resolved, nil
}

func (b *batch) read(f file) (string, error) {
	resolved, err := f.resolve()
	if err != nil {
		return "", err
	}
	if allow := b.set.sources.Allow; allow != nil && (!allow(f.path) || !allow(resolved)) {
		return "", errVetoed
	}
	if !f.scope.confined {
		return frontmatter.ReadText(os.OpenFile, resolved)
	}
	// The agent's commands may be running, and could put a link in the file's place.
	root, err := os.OpenRoot(f.scope.dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }() // it is only a handle on the folder
	rel, _ := f.scope.relative(resolved)
	return frontmatter.ReadText(root.OpenFile, rel)
}
