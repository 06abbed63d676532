package files

import (
	"context"
	"path/filepath"
	"strings"

	"coppice/agents/internal/realpath"
	"coppice/agents/internal/tool"
)

// Tree lets another tool see files as Read and Grep do.
type Tree struct{ files files }

// NewTree returns the files of a workspace, less those that screens reports.
func NewTree(w tool.Workspace, screens func(named, target string) bool) Tree {
	return Tree{files{workspace: w, screens: screens}}
}

// Read returns the text of the file at an absolute path.
func (t Tree) Read(path string) (string, error) {
	if _, err := t.files.stat(path); err != nil {
		return "", err
	}
	content, err := t.files.readWhole(path)
	return strings.TrimPrefix(string(content), byteOrderMark), err
}

// Hides reports whether a file must not be shown.
func (t Tree) Hides(path string) bool {
	return t.files.screens != nil && t.files.screens(path, realpath.Resolve(path))
}

// List returns the absolute paths of the workspace's files that git does not ignore.
func (t Tree) List(ctx context.Context) ([]string, error) {
	dir := t.files.workspace.Dir()
	paths, err := t.files.searchable(ctx, dir)
	for i, name := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return paths, err
}

// Whole returns the content of a regular file at an absolute path, unless screens hides it.
func Whole(path string, screens func(named, target string) bool) ([]byte, error) {
	return files{screens: screens}.readWhole(path)
}
