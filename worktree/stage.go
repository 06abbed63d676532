package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// staged is every file of the slot that is not ignored, whoever made it.
type staged struct {
	index      string // good until the next stage; "" after a short cut
	tree       string
	edits      []git.Edit // from the base
	submodules []editedSubmodule
}

// privateIndex returns the path for an index that does not exist yet.
func (s *Slot) privateIndex(name string) (string, error) {
	index := s.site.record(name + ".index")
	return index, errors.Join(os.MkdirAll(filepath.Dir(index), 0o700), disk.Remove(index, index+".lock"))
}

// stage stores the slot's files as a tree. It touches neither HEAD nor the task's index.
func (s *Slot) stage(ctx context.Context) (files staged, err error) {
	if files.index, err = s.privateIndex("stage"); err != nil {
		return staged{}, err
	}
	wiped, err := s.wiped(ctx)
	if err != nil {
		return staged{}, err
	}
	absent, err := s.startIndex(ctx, files.index)
	if err != nil {
		return staged{}, err
	}
	g := s.checkout(files.index)
	add := func() (err error) {
		if err := errors.Join(g.LeaveOut(ctx, absent), g.AddAll(ctx, !wiped)); err != nil {
			return err
		}
		if files.tree, err = g.WriteTree(ctx); err == nil {
			files.edits, err = g.Edits(ctx, s.Base(), files.tree)
		}
		return err
	}
	if add() != nil || slices.ContainsFunc(files.edits, addsGitlink) {
		disk.Unlock(s.Dir())
		if err := s.openNestedRepos(ctx, g, wiped); err != nil {
			return staged{}, err
		}
		if err := add(); err != nil {
			return staged{}, err
		}
	}
	return files, s.stageSubmodules(ctx, &files)
}

func addsGitlink(e git.Edit) bool { return e.New.IsSubmodule() && !e.Old.IsSubmodule() }

// wiped reports whether the folder itself was removed or emptied, which is an
// accident and no wish to delete every file.
func (s *Slot) wiped(ctx context.Context) (bool, error) {
	if err := disk.EnsureFolder(s.Dir()); err != nil {
		return false, err
	}
	if info, err := os.Lstat(filepath.Join(s.Dir(), ".git")); err == nil && info.Mode().IsRegular() {
		return false, nil
	}
	disk.Unlock(s.Dir())
	files, err := s.repo.git().Files(ctx, s.Base())
	for file := range files {
		if disk.Exists(filepath.Join(s.Dir(), file)) {
			return false, nil
		}
	}
	return true, err
}

// startIndex fills index from the task's, which knows of files that were added
// though ignored. It returns what reveal does.
func (s *Slot) startIndex(ctx context.Context, index string) (absent []git.Edit, err error) {
	g := s.checkout(index)
	usable := s.site.admin.Serves(s.Dir()) && disk.CopyIndex(s.site.admin.Path("index"), index) == nil
	if len(s.site.state.Paths) > 0 {
		return s.startSparseIndex(ctx, index, usable)
	} else if !usable {
		return nil, errors.Join(disk.Remove(index), g.LoadIndex(ctx, s.Base()))
	}
	if sameContent(index, s.site.record(indexFile)) {
		return nil, nil
	}
	return s.reveal(ctx, g, s.Dir(), index, s.Base())
}

// reveal clears the bits and times that hide edits in a copied index, or replaces a corrupt
// one with that of commit. It returns the entries that a sparse checkout keeps
// off the disk: they are not deleted.
func (s *Slot) reveal(ctx context.Context, g git.Checkout, dir, index, commit string) (absent []git.Edit, err error) {
	entries, err := g.Index(ctx)
	if err != nil || !disk.Exists(index) {
		return nil, errors.Join(disk.Remove(index), g.LoadIndex(ctx, commit))
	}
	var hidden []git.Edit
	readied := disk.StampOf(s.site.record(indexFile))
	for _, e := range entries {
		// git counts in seconds, so it misses an edit that keeps an old time in the second of the change before.
		if e.Sparse || e.Assumed || disk.Backdated(filepath.Join(dir, e.Path), readied) {
			hidden = append(hidden, git.Edit{Path: e.Path, New: e.Entry})
		}
		if e.Sparse && !disk.Exists(filepath.Join(dir, e.Path)) {
			absent = append(absent, git.Edit{Path: e.Path, New: e.Entry})
		}
	}
	return absent, g.SetEntries(ctx, hidden) // set anew, they have no bits and no stat data
}

func sameContent(a, b string) bool {
	first, errA := os.ReadFile(a)
	second, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

// openNestedRepos makes git add take the files of repositories that the task made
// or cloned, in place of a pointer to a commit that nobody else has. git enters
// any folder that has an entry in the index, so each gets one for a file that does
// not exist, which the next add drops again.
func (s *Slot) openNestedRepos(ctx context.Context, g git.Checkout, wiped bool) error {
	entries, err := g.Index(ctx)
	if err != nil {
		return err
	}
	declared := g.DeclaredSubmodules(ctx)
	var pointers []git.Edit
	for _, e := range entries {
		if e.IsSubmodule() && !s.submodules[e.Path].IsSubmodule() && !slices.Contains(declared, e.Path) {
			pointers = append(pointers, git.Edit{Path: e.Path, Old: e.Entry})
		}
	}
	if err := g.SetEntries(ctx, pointers); err != nil {
		return err
	}
	var opened []git.Edit
	for {
		nested, err := g.NestedRepos(ctx)
		if err != nil {
			return err
		}
		var decoys []git.Edit
		for _, dir := range nested {
			decoy := git.Edit{Path: dir + "/.coppice-decoy", New: git.Entry{Mode: "100644", ID: s.Base()}}
			if !slices.Contains(declared, dir) && !slices.Contains(opened, decoy) {
				decoys = append(decoys, decoy)
			}
		}
		if len(decoys) == 0 {
			break
		}
		if err := g.SetEntries(ctx, decoys); err != nil {
			return err
		}
		opened = append(opened, decoys...)
	}
	if !wiped {
		return nil
	}
	// An add that keeps deleted files would keep the decoys too.
	return errors.Join(g.AddAll(ctx, false), g.SetEntries(ctx, reversed(opened)))
}

// reversed returns the edits that undo edits.
func reversed(edits []git.Edit) []git.Edit {
	undo := make([]git.Edit, len(edits))
	for i, e := range edits {
		undo[i] = git.Edit{Path: e.Path, Old: e.New, New: e.Old}
	}
	return undo
}

// edited returns tree with the edits made.
func (s *Slot) edited(ctx context.Context, tree string, edits []git.Edit) (string, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	return s.repo.git().TreeWith(ctx, tree, edits)
}
