package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Stamp changes whenever a file does. Programs can keep a file's size and set
// its time of modification, but only the kernel sets the time of change.
type Stamp struct {
	inode         uint64
	changed, size int64
	mode          uint32
}

// StampOf returns the zero Stamp for what cannot be seen.
func StampOf(path string) Stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return Stamp{}
	}
	return stampOf(&stat)
}

func stampOf(stat *unix.Stat_t) Stamp {
	s := Stamp{mode: uint32(stat.Mode)} //nolint:unconvert // it is narrower on macOS
	// An overlay's marks of deletion are links to one device, whose time follows them all.
	if s.kind() != unix.S_IFCHR {
		s.inode, s.changed, s.size = stat.Ino, stat.Ctim.Nano(), stat.Size
	}
	return s
}

func (s Stamp) kind() uint32 { return s.mode & unix.S_IFMT }

// Exists reports whether anything was there.
func (s Stamp) Exists() bool { return s != Stamp{} }

// IsFolder reports whether it is a folder, and not a symlink to one.
func (s Stamp) IsFolder() bool { return s.kind() == unix.S_IFDIR }

// IsFile reports whether it is a regular file or a symlink, which is all that git stores.
func (s Stamp) IsFile() bool { return s.kind() == unix.S_IFREG || s.kind() == unix.S_IFLNK }

// Before reports whether the last change was before t.
func (s Stamp) Before(t time.Time) bool { return s.changed < t.UnixNano() }

// Census holds the stamps of a tree of files. It is never changed, and shares what it can with the one before.
type Census struct {
	top    node
	newest int64
	files  int
}

type node struct {
	name string
	Stamp
	inside *inside // nil unless this is a folder that was entered
}

type inside struct {
	veil  string
	nodes []node // by name
}

// Changes is how a tree differs from a census. Paths are relative to its root.
type Changes struct {
	// Touched are the paths that are new, gone or changed. One stands for all that is or was below it.
	Touched []string
	// Folders are the entered folders whose entries or permissions may have changed.
	Folders []string
	// Closed are the folders that were not entered, in which anything may have happened.
	Closed []string
}

// Survey says how to take a census.
type Survey struct {
	Root string
	// Enter chooses the folders to look into.
	Enter func(dir string) bool
	// Veil, for an overlay's upper layer, tells how a folder hides or replaces the one in the layers below.
	Veil func(path string) (string, error)
}

// Take returns a census, and the changes since an earlier one, which may be nil.
// It reads only the folders that have changed, and no file.
func (s Survey) Take(earlier *Census) (*Census, Changes, error) {
	t := taker{Survey: s, census: &Census{top: node{Stamp: StampOf(s.Root)}}, quiet: earlier == nil}
	var was node
	if earlier != nil {
		was = earlier.top
	}
	err := t.enter(".", was, &t.census.top)
	return t.census, t.Changes, err
}

type taker struct {
	Survey
	Changes
	census *Census
	quiet  bool
}

func (t *taker) touch(path string) {
	if !t.quiet {
		t.Touched = append(t.Touched, path)
	}
}

func (t *taker) enter(dir string, was node, now *node) error {
	fd, err := unix.Open(t.Root+"/"+dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer func() { _ = unix.Close(fd) }()
	t.census.newest = max(t.census.newest, now.changed)
	now.inside = was.inside
	if was.inside == nil || was.Stamp != now.Stamp {
		if now.inside, err = t.reread(fd, dir, was); err != nil {
			return err
		}
	}
	for i, old := range now.inside.nodes {
		child, err := t.visit(fd, dir, old)
		if err != nil {
			return err
		}
		if child == old {
			continue
		}
		if now.inside == was.inside {
			now.inside = &inside{veil: was.inside.veil, nodes: slices.Clone(was.inside.nodes)}
		}
		now.inside.nodes[i] = child
	}
	return nil
}

// reread lists a folder that has changed. Each name gets its earlier node, if it had one.
func (t *taker) reread(fd int, dir string, was node) (_ *inside, err error) {
	t.Folders = append(t.Folders, dir)
	now, before := &inside{}, inside{}
	if was.inside != nil {
		before = *was.inside
	}
	if t.Veil != nil && dir != "." {
		if now.veil, err = t.Veil(t.Root + "/" + dir); err != nil {
			return nil, err
		}
	}
	if now.veil != before.veil || was.Exists() && was.inside == nil {
		t.touch(dir)
	}
	entries, err := os.ReadDir(t.Root + "/" + dir)
	if err != nil {
		return nil, err
	}
	now.nodes = make([]node, len(entries))
	for i, entry := range entries {
		now.nodes[i].name = entry.Name()
	}
	for _, old := range before.nodes {
		var stat unix.Stat_t
		if i, ok := slices.BinarySearchFunc(now.nodes, old.name, func(n node, name string) int { return strings.Compare(n.name, name) }); ok {
			now.nodes[i] = old
		} else if unix.Fstatat(fd, old.name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
			return nil, fmt.Errorf("%s is there under another spelling", old.name)
		} else {
			t.touch(below(dir, old.name))
		}
	}
	return now, nil
}

func (t *taker) visit(fd int, dir string, was node) (node, error) {
	now := node{name: was.name}
	var stat unix.Stat_t
	if err := unix.Fstatat(fd, was.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err == nil {
		now.Stamp = stampOf(&stat)
	} else if !errors.Is(err, unix.ENOENT) {
		return now, &fs.PathError{Op: "lstat", Path: below(dir, was.name), Err: err}
	}
	if !now.IsFolder() {
		t.census.files++
		t.census.newest = max(t.census.newest, now.changed)
		if now.Stamp != was.Stamp {
			t.touch(below(dir, was.name))
		}
		return now, nil
	}
	path := below(dir, was.name)
	if t.Enter(path) {
		err := t.enter(path, was, &now)
		return now, err
	}
	t.Closed = append(t.Closed, path)
	if was.inside != nil || was.Exists() && !was.IsFolder() {
		t.touch(path)
	}
	return now, nil
}

func below(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Files counts what the census holds, besides folders.
func (c *Census) Files() int { return c.files }

// Tally counts the tracked files, and the other files and closed folders. An overlay's marks of deletion count as tracked.
func (c *Census) Tally(isTracked func(path string) bool) (tracked, others int) {
	var walk func(path string, n node)
	walk = func(path string, n node) {
		switch {
		case n.inside != nil:
			for _, child := range n.inside.nodes {
				walk(below(path, child.name), child)
			}
		case n.kind() == unix.S_IFCHR || isTracked(path):
			tracked++
		case path != ".git":
			others++
		}
	}
	walk(".", c.top)
	return tracked, others
}

// Settle returns when the file system's clock, which it reads by touching
// probe, has passed every stamp. Until then a change might leave a stamp as it
// is. It fails on a file system whose clock is too coarse to wait for.
func (c *Census) Settle(probe string) error {
	const tries = 30
	for try := range tries {
		if err := unix.Utimes(probe, nil); err != nil {
			return err
		}
		if StampOf(probe).changed > c.newest {
			return nil
		}
		time.Sleep(time.Duration(min(try, 1)) * time.Millisecond)
	}
	return errors.New("the file system's clock is coarse")
}

// KeepsNames reports whether dir lists a name as it was given, which HFS+ does not.
func KeepsNames(dir string) bool {
	const name = "\u00e9"
	probe, err := os.MkdirTemp(dir, ".probe")
	if err != nil {
		return false
	}
	defer func() { _ = os.RemoveAll(probe) }()
	_ = os.WriteFile(probe+"/"+name, nil, 0o600) // the listing tells
	entries, _ := os.ReadDir(probe)
	return len(entries) == 1 && entries[0].Name() == name
}
