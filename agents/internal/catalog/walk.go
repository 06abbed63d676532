package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxVisits bounds the walk of a folder that links to something huge.
const maxVisits = 20_000

// File is a Markdown file in a Folder.
type File struct {
	Origin
	// Subfolders lie between the Folder and the file.
	Subfolders []string
}

// Stem returns the file's name without its extension.
func (f File) Stem() string {
	return strings.TrimSuffix(filepath.Base(f.Source), filepath.Ext(f.Source))
}

// Files returns the Markdown files under the folder, shallowest first and then by name, and
// what could not be read. It follows links, enters each folder once and skips hidden names.
func (f Folder) Files() (files []File, warnings []error) {
	if _, err := os.Lstat(f.Source); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	entered := map[string]bool{}
	queue := []File{{Origin: Origin(f)}}
	for i := 0; i < len(queue); i++ {
		if i == maxVisits {
			return files, append(warnings, fmt.Errorf("%s: stopped after %d files and folders", f.Source, maxVisits))
		}
		next := queue[i]
		info, err := os.Stat(next.Source)
		switch {
		case err != nil:
		case info.IsDir():
			var children []File
			children, err = next.enter(entered, i > 0)
			queue = append(queue, children...)
		case strings.EqualFold(filepath.Ext(next.Source), ".md"):
			files = append(files, next)
		}
		if err != nil {
			warnings = append(warnings, err)
		}
	}
	return files, warnings
}

func (f File) enter(entered map[string]bool, nested bool) (children []File, err error) {
	resolved, err := filepath.EvalSymlinks(f.Source)
	if err != nil || entered[resolved] {
		return nil, err
	}
	entered[resolved] = true
	if nested {
		f.Subfolders = append(append([]string{}, f.Subfolders...), filepath.Base(f.Source))
	}
	entries, err := os.ReadDir(f.Source)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "node_modules" {
			child := f
			child.Source = filepath.Join(f.Source, name)
			children = append(children, child)
		}
	}
	return children, err
}
