package git

import (
	"cmp"
	"errors"
	"io"
	"path"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// objects reads objects by hash without a process. go-git cannot see every
// object that git can, so any error here but ErrNotFound means "ask git".
type objects struct {
	mu     sync.Mutex // go-git's storer is not safe for concurrent reads
	storer *filesystem.Storage
	// young and older are two generations of the trees read lately, by their own
	// hash and by that of a commit. go-git opens a loose object before it looks in its cache.
	young, older map[plumbing.Hash]*object.Tree
	entries      int // in young
}

var errNotSHA1 = errors.New("not a SHA-1 id")

func newObjects(commonDir string) *objects {
	options := filesystem.Options{AlternatesFS: osfs.New("/")}
	return &objects{storer: filesystem.NewStorageWithOptions(osfs.New(commonDir), cache.NewObjectLRU(16*cache.MiByte), options)}
}

// Close frees what r and its copies hold open.
func (r Repo) Close() {
	r.writers.trees.close()
	r.writers.commits.close()
	r.writers.refs.close()
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	_ = r.objects.storer.Close() // it was only read
}

// withTrees calls read with the trees of the commits or trees that ids name.
func (o *objects) withTrees(read func([]*object.Tree) error, ids ...string) (err error) {
	for _, id := range ids {
		if o == nil || !plumbing.IsHash(id) {
			return errNotSHA1
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	defer func() {
		if err != nil && !errors.Is(err, ErrNotFound) {
			o.storer.Reindex() // git gc may have replaced the packs
		}
	}()
	trees := make([]*object.Tree, len(ids))
	for i, id := range ids {
		if trees[i], err = o.tree(plumbing.NewHash(id)); err != nil {
			return err
		}
	}
	return read(trees)
}

func (o *objects) subtree(entry object.TreeEntry) (*object.Tree, error) {
	if entry.Mode != filemode.Dir {
		return &object.Tree{}, nil
	}
	return o.tree(entry.Hash)
}

// maxEntries bounds a generation of trees, at about 3 MB.
const maxEntries = 40000

// tree returns the tree that a hash names, or that of the commit.
func (o *objects) tree(hash plumbing.Hash) (*object.Tree, error) {
	if tree := o.young[hash]; tree != nil {
		return tree, nil
	}
	tree := o.older[hash]
	if tree == nil {
		read, err := object.GetObject(o.storer, hash)
		switch read := read.(type) {
		case *object.Tree:
			tree = read
		case *object.Commit:
			tree, err = o.tree(read.TreeHash)
		}
		if tree == nil {
			return nil, cmp.Or(err, plumbing.ErrInvalidType)
		}
	}
	if o.entries += 1 + len(tree.Entries); o.young == nil || o.entries > maxEntries {
		o.older, o.young, o.entries = o.young, map[plumbing.Hash]*object.Tree{}, len(tree.Entries)
	}
	o.young[hash] = tree
	return tree, nil
}

// diff appends the files that differ between two trees, opening only subtrees that differ.
func (o *objects) diff(edits []Edit, dir string, from, to *object.Tree) ([]Edit, error) {
	pairs := map[string][2]object.TreeEntry{}
	// Both are in git's order. What is passed over here is equal; all else is paired by name.
	for old, now := from.Entries, to.Entries; len(old)+len(now) > 0; {
		switch {
		case len(old) > 0 && len(now) > 0 && old[0] == now[0]:
			old, now = old[1:], now[1:]
		case len(now) == 0 || len(old) > 0 && old[0].Name <= now[0].Name:
			pairs[old[0].Name], old = [2]object.TreeEntry{old[0], pairs[old[0].Name][1]}, old[1:]
		default:
			pairs[now[0].Name], now = [2]object.TreeEntry{pairs[now[0].Name][0], now[0]}, now[1:]
		}
	}
	for name, pair := range pairs {
		if pair[0] == pair[1] {
			continue
		}
		edit := Edit{Path: path.Join(dir, name), Old: fileEntry(pair[0]), New: fileEntry(pair[1])}
		if edit.Old != edit.New {
			edits = append(edits, edit)
		}
		before, err := o.subtree(pair[0])
		if err != nil {
			return nil, err
		}
		after, err := o.subtree(pair[1])
		if err != nil {
			return nil, err
		}
		if edits, err = o.diff(edits, edit.Path, before, after); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

func fileEntry(entry object.TreeEntry) Entry {
	if entry.Mode == filemode.Empty || entry.Mode == filemode.Dir {
		return Entry{}
	}
	return Entry{Mode: entry.Mode.String()[1:], ID: entry.Hash.String()}
}

// file reads the blob below tree at the path made of names.
func (o *objects) file(tree *object.Tree, names []string) ([]byte, error) {
	for _, entry := range tree.Entries {
		if entry.Name != names[0] {
			continue
		}
		if len(names) > 1 {
			below, err := o.subtree(entry)
			if err != nil {
				return nil, err
			}
			return o.file(below, names[1:])
		}
		if entry.Mode.IsFile() {
			return o.blob(entry.Hash)
		}
	}
	return nil, ErrNotFound
}

func (o *objects) blob(hash plumbing.Hash) ([]byte, error) {
	blob, err := object.GetBlob(o.storer, hash)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return io.ReadAll(reader)
}
