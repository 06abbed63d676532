package worktree

import (
	"context"
	"maps"
	"path"
	"strings"
	"sync"

	"coppice/internal/git"
)

// listing is what a checkout of one commit must look like. It is never changed,
// so listings share the folders in which their commits do not differ.
type listing struct {
	commit     string
	top        *listedFolder
	submodules map[string]git.Entry
}

type listedFolder struct {
	files   map[string]git.Entry
	folders map[string]*listedFolder
}

// listingCache keeps the latest listing, from which the next is made.
type listingCache struct {
	mu     sync.Mutex
	latest *listing
}

func (c *listingCache) get(ctx context.Context, g git.Repo, commit string) (l *listing, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest != nil {
		if edits, err := g.Edits(ctx, c.latest.commit, commit); err == nil { // git gc may have taken the old commit
			l = c.latest.with(commit, edits)
		}
	}
	if l == nil {
		if l, err = list(ctx, g, commit); err != nil {
			return nil, err
		}
	}
	c.latest = l
	return l, nil
}

func list(ctx context.Context, g git.Repo, commit string) (*listing, error) {
	files, err := g.Files(ctx, commit)
	if err != nil {
		return nil, err
	}
	edits := make([]git.Edit, 0, len(files))
	for file, entry := range files {
		edits = append(edits, git.Edit{Path: file, New: entry})
	}
	return (&listing{}).with(commit, edits), nil
}

func (l *listing) with(commit string, edits []git.Edit) *listing {
	if commit == l.commit {
		return l
	}
	next := &listing{commit: commit, top: l.top.with(0, edits), submodules: map[string]git.Entry{}}
	maps.Copy(next.submodules, l.submodules)
	for _, e := range edits {
		if delete(next.submodules, e.Path); e.New.IsSubmodule() {
			next.submodules[e.Path] = e.New
		}
	}
	return next
}

// with returns f, whose path takes up the first skip bytes of the edits', with those made. An empty folder is nil.
func (f *listedFolder) with(skip int, edits []git.Edit) *listedFolder {
	next := &listedFolder{files: map[string]git.Entry{}, folders: map[string]*listedFolder{}}
	if f != nil {
		next.files, next.folders = maps.Clone(f.files), maps.Clone(f.folders)
	}
	below := map[string][]git.Edit{}
	for _, e := range edits {
		if name, _, deeper := strings.Cut(e.Path[skip:], "/"); deeper {
			below[name] = append(below[name], e)
		} else if next.files[name] = e.New; e.New == (git.Entry{}) {
			delete(next.files, name)
		}
	}
	for name, edits := range below {
		if next.folders[name] = next.folders[name].with(skip+len(name)+1, edits); next.folders[name] == nil {
			delete(next.folders, name)
		}
	}
	if len(next.files)+len(next.folders) == 0 {
		return nil
	}
	return next
}

// find returns the file or the folder at a path.
func (l *listing) find(path string) (git.Entry, *listedFolder) {
	for f := l.top; f != nil; {
		name, rest, deeper := strings.Cut(path, "/")
		if !deeper {
			return f.files[name], f.folders[name]
		}
		f, path = f.folders[name], rest
	}
	return git.Entry{}, nil
}

func (l *listing) file(path string) git.Entry {
	file, _ := l.find(path)
	return file
}

func (l *listing) hasFolder(path string) bool {
	_, folder := l.find(path)
	return folder != nil
}

// filesAt lists the file at a path, or those below it.
func (l *listing) filesAt(path string) (files []string) {
	file, folder := l.find(path)
	if file != (git.Entry{}) {
		return []string{path}
	}
	folder.walk(path+"/", func(prefix string, f *listedFolder) {
		for name := range f.files {
			files = append(files, prefix+name)
		}
	})
	return files
}

// folderSizes returns the number of entries in each folder. The top is ".".
func (l *listing) folderSizes() map[string]int {
	sizes := map[string]int{".": 0}
	l.top.walk("", func(prefix string, f *listedFolder) { sizes[path.Clean(prefix)] = len(f.files) + len(f.folders) })
	return sizes
}

func (l *listing) count() (files int) {
	l.top.walk("", func(_ string, f *listedFolder) { files += len(f.files) })
	return files
}

func (f *listedFolder) walk(prefix string, visit func(prefix string, f *listedFolder)) {
	if f == nil {
		return
	}
	visit(prefix, f)
	for name, below := range f.folders {
		below.walk(prefix+name+"/", visit)
	}
}
