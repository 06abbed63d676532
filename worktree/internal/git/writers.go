package git

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"coppice/internal/killpoint"
)

// writers does the writes that every task needs, without a process for each.
type writers struct {
	trees, commits, refs *helpers
	identities           identities

	mu      sync.Mutex
	next    *refBatch // still open to more
	writing sync.Mutex
}

func newWriters(r Repo) *writers {
	return &writers{
		trees:   newHelpers(r, "hash-object", "-w", "-t", "tree", "--no-filters", "--stdin-paths"),
		commits: newHelpers(r, "hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths"),
		refs:    newHelpers(r, "update-ref", "-m", "coppice", "-z", "--stdin"),
	}
}

type refBatch struct {
	fields []string
	once   sync.Once
	err    error
}

// updateRefs carries out commands of update-ref, in one transaction with those
// that other callers have brought while the last one was being written.
func (w *writers) updateRefs(write string, commands [][]string) error {
	if w == nil {
		return errors.ErrUnsupported
	}
	killpoint.Reach("before-" + write)
	defer killpoint.Reach("after-" + write)
	w.mu.Lock()
	if w.next == nil {
		w.next = &refBatch{fields: []string{"start"}}
	}
	batch := w.next
	for _, command := range commands {
		batch.fields = append(append(batch.fields, "option no-deref"), command...)
	}
	w.mu.Unlock()
	batch.once.Do(func() {
		w.writing.Lock()
		defer w.writing.Unlock()
		w.mu.Lock()
		w.next = nil
		w.mu.Unlock()
		batch.err = w.refs.use(func(h *helper) error {
			_, err := h.ask(joinZ(append(batch.fields, "commit")), 2) // git ends at an error
			return err
		})
	})
	return batch.err
}

// maxFolders is how many trees are worth writing one by one, each with a sync of its own.
const maxFolders = 64

// editTree is TreeWith at a cost that follows the edits: it writes only the trees above them.
func (r Repo) editTree(tree string, edits []Edit) (id string, err error) {
	var trees [][]byte
	err = r.objects.withTrees(func(top []*object.Tree) error {
		hash, err := r.objects.rebuild(top[0], "", edits, &trees)
		id = hash.String()
		return err
	}, tree)
	if err != nil {
		return "", err
	}
	killpoint.Reach("before-write-tree")
	defer killpoint.Reach("after-write-tree")
	return id, r.writers.trees.use(func(h *helper) (err error) {
		stored := ""
		for i := 0; i < len(trees) && err == nil; i++ {
			stored, err = h.store(trees[i])
		}
		if err == nil && stored != id {
			err = fmt.Errorf("git stored the tree %s as %s", id, stored)
		}
		return err
	})
}

// rebuild adds to trees the edited folder dir, after those below it. The hash of an empty one is zero.
func (o *objects) rebuild(tree *object.Tree, dir string, edits []Edit, trees *[][]byte) (hash plumbing.Hash, err error) {
	entries := make(map[string]object.TreeEntry, len(tree.Entries))
	for _, entry := range tree.Entries {
		entries[entry.Name] = entry
	}
	below, files := map[string][]Edit{}, map[string]Entry{}
	for _, edit := range edits {
		name, _, deeper := strings.Cut(edit.Path[len(dir):], "/")
		switch {
		case deeper:
			below[name] = append(below[name], edit)
		case edit.New != Entry{}:
			files[name] = edit.New
		case entries[name].Mode != filemode.Dir:
			delete(entries, name)
		}
	}
	for name, edits := range below {
		subtree, err := o.subtree(entries[name])
		if err == nil {
			hash, err = o.rebuild(subtree, dir+name+"/", edits, trees)
		}
		switch {
		case err != nil:
			return hash, err
		case !hash.IsZero():
			entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: hash}
		case entries[name].Mode == filemode.Dir:
			delete(entries, name)
		}
	}
	for name, file := range files {
		mode, err := filemode.New(file.Mode)
		if err != nil || entries[name].Mode == filemode.Dir {
			return hash, fmt.Errorf("%s%s cannot be a file", dir, name)
		}
		entries[name] = object.TreeEntry{Name: name, Mode: mode, Hash: plumbing.NewHash(file.ID)}
	}
	if len(entries) == 0 && dir != "" {
		return plumbing.ZeroHash, nil
	}
	if len(*trees) == maxFolders {
		return hash, errors.New("too many folders")
	}
	content := encodeTree(slices.Collect(maps.Values(entries)))
	*trees = append(*trees, content)
	return plumbing.ComputeHash(plumbing.TreeObject, content), nil
}

func encodeTree(entries []object.TreeEntry) []byte {
	sort.Sort(object.TreeEntrySorter(entries))
	var content []byte
	for _, entry := range entries {
		content = append(fmt.Appendf(content, "%o %s\x00", uint32(entry.Mode), entry.Name), entry.Hash[:]...)
	}
	return content
}
