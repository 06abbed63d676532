package git

import (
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
}

var errNotSHA1 = errors.New("not a SHA-1 id")

func newObjects(commonDir string) *objects {
	options := filesystem.Options{AlternatesFS: osfs.New("/")}
	return &objects{storer: filesystem.NewStorageWithOptions(osfs.New(commonDir), cache.NewObjectLRU(32*cache.MiByte), options)}
}

// Close frees what r and its copies hold open.
func (r Repo) Close() {
	r.writers.trees.close()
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
		hash := plumbing.NewHash(id)
		if commit, err := object.GetCommit(o.storer, hash); err == nil {
			hash = commit.TreeHash
		}
		if trees[i], err = object.GetTree(o.storer, hash); err != nil {
			return err
		}
	}
	return read(trees)
}

func (o *objects) subtree(entry object.TreeEntry) (*object.Tree, error) {
	if entry.Mode != filemode.Dir {
		return &object.Tree{}, nil
	}
	return object.GetTree(o.storer, entry.Hash)
}

// diff appends the files that differ between two trees, opening only subtrees that differ.
func (o *objects) diff(edits []Edit, dir string, from, to *object.Tree) ([]Edit, error) {
	pairs := make(map[string][2]object.TreeEntry, len(to.Entries))
	for side, tree := range []*object.Tree{from, to} {
		for _, entry := range tree.Entries {
			pair := pairs[entry.Name]
			pair[side] = entry
			pairs[entry.Name] = pair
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
