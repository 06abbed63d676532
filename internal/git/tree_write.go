package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"coppice/internal/killpoint"
)

// TreeWith returns the tree of a commit or a tree with the edits' new sides put in.
func (r Repo) TreeWith(ctx context.Context, tree string, edits []Edit) (result string, err error) {
	if len(edits) == 0 {
		return r.TreeOf(ctx, tree)
	}
	if result, err := r.editTree(tree, edits); err == nil {
		return result, nil
	}
	err = r.withScratchIndex(func(c Checkout) error {
		if _, err := c.do(ctx, call{args: []string{"read-tree", tree}, config: wholeIndex}); err != nil {
			return err
		}
		if err := c.stageEdits(ctx, edits); err != nil {
			return err
		}
		result, err = chomp(c.do(ctx, call{args: []string{"write-tree", "--missing-ok"}, config: wholeIndex, write: "write-tree", durable: true}))
		return err
	})
	return result, err
}

var wholeIndex = []string{"index.sparse=false", "core.splitIndex=false"}

func (r Repo) withScratchIndex(use func(Checkout) error) error {
	dir, err := os.MkdirTemp("", "coppice-index-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return use(Checkout{r}.WithIndex(filepath.Join(dir, "index")))
}

func (c Checkout) stageEdits(ctx context.Context, edits []Edit) error {
	_, err := c.do(ctx, call{args: []string{"update-index", "-z", "--index-info"}, stdin: indexInfo(edits), write: "stage-edits"})
	return err
}

// removalsFirst orders edits so that a file can take a folder's place, and the reverse.
func removalsFirst(edits []Edit) []Edit {
	return slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return cmp.Compare(len(a.New.ID), len(b.New.ID)) })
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
