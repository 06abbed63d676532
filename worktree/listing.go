package worktree

import (
	"context"
	"path"
	"sync"

	"coppice/worktree/internal/git"
)

// listing is what a checkout of one commit must look like. It is never changed.
type listing struct {
	commit string
	files  map[string]git.Entry
	// folders holds the number of entries in each folder. The top is ".".
	folders    map[string]int
	submodules map[string]git.Entry
}

// listingCache keeps the latest listing: most tasks start from the same tip as the one before.
type listingCache struct {
	mu     sync.Mutex
	latest *listing
}

func (c *listingCache) get(ctx context.Context, g git.Repo, commit string) (*listing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil || c.latest.commit != commit {
		l, err := list(ctx, g, commit)
		if err != nil {
			return nil, err
		}
		c.latest = l
	}
	return c.latest, nil
}

func list(ctx context.Context, g git.Repo, commit string) (*listing, error) {
	files, err := g.Files(ctx, commit)
	if err != nil {
		return nil, err
	}
	l := &listing{commit: commit, files: files, folders: map[string]int{".": 0}, submodules: map[string]git.Entry{}}
	for file, entry := range files {
		if entry.IsSubmodule() {
			l.submodules[file] = entry
		}
		for folder := path.Dir(file); ; folder = path.Dir(folder) {
			if l.folders[folder]++; l.folders[folder] > 1 || folder == "." {
				break
			}
		}
	}
	return l, nil
}
