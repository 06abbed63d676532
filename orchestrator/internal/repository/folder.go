package repository

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/worktree"
)

const (
	// maxUntracked is the size above which a snapshot leaves an untracked file out.
	// Each version of a growing log or a data set would otherwise be stored.
	maxUntracked = 1 << 20
	// staleLock is the age at which a lock no longer says that git is at work.
	staleLock = 10 * time.Second
)

// ErrMoving is returned while git is changing a Folder. Its files are then a mix of two commits.
var ErrMoving = errors.New("git is changing the checkout")

// Folder is a checkout that somebody else works in. Coppice only reads it: it
// writes nothing there or in its git directory, and takes none of its locks.
// One call at a time may use it.
type Folder struct {
	repo  *Repo
	at    git.Location
	index string

	// last is the latest snapshot, of tree on head.
	last, tree, head string
}

// OpenFolder returns the checkout of r that holds dir. It keeps a private index in scratch until Close.
func (r *Repo) OpenFolder(ctx context.Context, dir, scratch string) (*Folder, error) {
	at, err := r.git.Locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	if at.CommonDir != r.at.CommonDir || at.Root == "" {
		return nil, fmt.Errorf("%s is in no checkout of this repository", dir)
	}
	return &Folder{repo: r, at: at, index: filepath.Join(scratch, git.Digest(at.Root)+".index")}, nil
}

// Root returns the top of the checkout.
func (f *Folder) Root() string { return f.at.Root }

// GitDir returns the folder that holds the checkout's own HEAD and index.
func (f *Folder) GitDir() string { return f.at.GitDir }

// Close removes the private index.
func (f *Folder) Close() { _ = disk.Remove(f.index) } // one that stays is replaced by the next

func (f *Folder) checkout() git.Checkout { return f.repo.git.Checkout(f.at.GitDir, f.at.Root) }

// Snapshot captures the commits and the uncommitted work that the checkout has
// beyond the nearest of the targets, and returns that target. The change is zero
// if there is no such work, and is not pinned.
func (f *Folder) Snapshot(ctx context.Context, targets []worktree.Target) (c worktree.Change, nearest worktree.Target, err error) {
	capture, err := f.Capture(ctx)
	if err != nil {
		return worktree.Change{}, worktree.Target{}, err
	}
	return f.repo.Unlanded(ctx, capture, targets)
}

// read returns where HEAD is and the tree of the files, or ErrMoving.
func (f *Folder) read(ctx context.Context) (branch, head, tree string, err error) {
	if branch, head, err = f.position(ctx); err != nil {
		return "", "", "", err
	}
	tree, err = f.stage(ctx)
	if _, after, moved := f.position(ctx); moved != nil || after != head {
		return "", "", "", ErrMoving
	}
	if err != nil {
		return "", "", "", fmt.Errorf("snapshot %s: %w", f.at.Root, err)
	}
	return branch, head, tree, nil
}

// position returns where HEAD is, or ErrMoving. A landing and a pull change the
// files before they move the branch, and hold a lock meanwhile.
func (f *Folder) position(ctx context.Context) (branch, head string, err error) {
	g := f.checkout()
	if branch, err = g.Branch(ctx); err != nil {
		return "", "", err
	}
	for _, lock := range []string{
		filepath.Join(f.at.GitDir, "index.lock"), filepath.Join(f.at.GitDir, "HEAD.lock"),
		filepath.Join(f.at.CommonDir, git.BranchPrefix+branch+".lock"),
	} {
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) < staleLock {
			return "", "", ErrMoving
		}
	}
	if branch != "" {
		head, err = f.repo.Tip(ctx, worktree.Target{Branch: branch})
	} else {
		head, err = g.ReadRef(ctx, "HEAD")
	}
	return branch, head, err
}

// stage starts from a copy of the checkout's index, which knows what is sparse, and what was added though ignored.
func (f *Folder) stage(ctx context.Context) (tree string, err error) {
	g := f.checkout().WithIndex(f.index)
	if err := errors.Join(os.MkdirAll(filepath.Dir(f.index), 0o700), disk.Remove(f.index+".lock")); err != nil {
		return "", err
	}
	if g.CopyOwnIndex() != nil {
		if err := errors.Join(disk.Remove(f.index), g.LoadIndex(ctx, "HEAD")); err != nil {
			return "", err
		}
	}
	if err := g.AddTracked(ctx); err != nil {
		return "", err
	}
	untracked, err := g.Untracked(ctx)
	if err != nil {
		return "", err
	}
	if err := g.AddFiles(ctx, slices.DeleteFunc(untracked, f.leavesOut)); err != nil {
		return "", err
	}
	return g.WriteTree(ctx)
}

// leavesOut reports whether an untracked file stays out of the object database, which sandboxed commands can read.
func (f *Folder) leavesOut(file string) bool {
	info, err := os.Lstat(filepath.Join(f.at.Root, file))
	secret, _ := path.Match(".env*", path.Base(file))
	return err != nil || secret || info.IsDir() || info.Size() > maxUntracked || info.Mode().Perm()&0o400 == 0
}

// fork returns the latest commit that head shares with a target. Of targets that
// are equally near, the checkout's own branch wins, and otherwise the first.
func (r *Repo) fork(ctx context.Context, branch, head string, targets []worktree.Target) (base string, nearest worktree.Target, err error) {
	g := r.git
	for _, target := range targets {
		shared, err := r.Tip(ctx, target)
		if err == nil && shared != head {
			shared, err = g.MergeBase(ctx, head, shared)
		}
		nearer := base == "" || shared == base && target.Branch == branch
		if err == nil && !nearer && shared != base {
			nearer, err = g.IsAncestor(ctx, base, shared)
		}
		if err != nil && !errors.Is(err, worktree.ErrNotFound) {
			return "", worktree.Target{}, err
		}
		if err == nil && nearer {
			base, nearest = shared, target
		}
	}
	if base == "" {
		return head, worktree.Target{}, nil
	}
	return base, nearest, nil
}

// commit makes no new object for files that are as they were, unless git gc has taken the old one.
func (f *Folder) commit(ctx context.Context, tree, head string) (commit string, err error) {
	if tree == f.tree && head == f.head {
		if _, err := f.repo.git.Resolve(ctx, f.last); err == nil {
			return f.last, nil
		}
	}
	commit, err = f.repo.git.CommitTree(ctx, git.NewCommit{Tree: tree, Parents: []string{head}, Message: "Work in progress"})
	if err == nil {
		f.last, f.tree, f.head = commit, tree, head
	}
	return commit, err
}

// Walk calls visit for each folder in which a change could alter a snapshot, before
// it reads that folder: those that are neither ignored nor another repository's.
func (f *Folder) Walk(ctx context.Context, visit func(dir string) error) error {
	paths, err := f.checkout().Ignored(ctx)
	if err != nil {
		return err
	}
	ignored := map[string]bool{}
	for _, path := range paths {
		ignored[filepath.Join(f.at.Root, path)] = true
	}
	return filepath.WalkDir(f.at.Root, func(dir string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return nil //nolint:nilerr // what has gone or cannot be read is in no snapshot
		case dir != f.at.Root && (ignored[dir] || entry.Name() == ".git" || disk.Exists(filepath.Join(dir, ".git"))):
			return fs.SkipDir
		}
		return visit(dir)
	})
}
