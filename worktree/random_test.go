package worktree

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/gittest"
)

var (
	randomSeeds = flag.Int("random.seeds", 8, "seeds of the test against git add -A")
	randomFirst = flag.Int("random.first", 1, "its first seed")
)

// editor changes a slot at random, mostly without a process. Few names make many clashes.
type editor struct {
	*rand.Rand
	*os.Root
	git  *gittest.Repo
	done []string
}

// operands are two paths that may not exist, a file that does, and some text.
type operands struct{ p, q, file, text string }

// Each edit may fail, wholly or half way.
var (
	commonEdits = map[string]func(*editor, operands){
		"create":       func(e *editor, o operands) { e.write(o.p, o.text) },
		"create two":   func(e *editor, o operands) { e.write(o.p, o.text); e.write(o.q, o.text) },
		"write":        func(e *editor, o operands) { e.write(o.file, o.text) },
		"write unseen": (*editor).keepSizeAndTime,
		"write twice":  func(e *editor, o operands) { e.write(o.file, "0"); e.keepSizeAndTime(o) },
		"touch":        func(e *editor, o operands) { _ = e.Chtimes(o.file, time.Now(), time.Now()) },
		"remove file":  func(e *editor, o operands) { _ = e.Remove(o.file) },
		"remove":       func(e *editor, o operands) { _ = e.RemoveAll(o.p) },
		"move file":    func(e *editor, o operands) { _ = e.Rename(o.file, o.p) },
		"move":         func(e *editor, o operands) { _ = e.Rename(o.p, o.q) },
		"swap": func(e *editor, o operands) {
			_, _, _ = e.Rename(o.p, "away"), e.Rename(o.q, o.p), e.Rename("away", o.q)
		},
		"move back":    func(e *editor, o operands) { _, _ = e.Rename(o.p, "away"), e.Rename("away", o.p) },
		"hard link":    func(e *editor, o operands) { _ = e.Link(o.file, o.p) },
		"chmod +x":     func(e *editor, o operands) { _ = e.Chmod(o.file, 0o755) },
		"chmod -x":     func(e *editor, o operands) { _ = e.Chmod(o.file, 0o644) },
		"chmod 700":    func(e *editor, o operands) { _ = e.Chmod(o.p, 0o700) },
		"to dead link": func(e *editor, o operands) { _, _ = e.RemoveAll(o.p), e.Symlink(o.text, o.p) },
		"to link":      func(e *editor, o operands) { _, _ = e.RemoveAll(o.p), e.Symlink(path.Base(o.q), o.p) },
		"to file":      func(e *editor, o operands) { _ = e.RemoveAll(o.p); e.write(o.p, o.text) },
		"to empty":     func(e *editor, o operands) { _, _ = e.RemoveAll(o.p), e.MkdirAll(o.p+"/"+o.q, 0o777) },
		"to folder":    func(e *editor, o operands) { _ = e.RemoveAll(o.p); e.write(o.p+"/a", o.text) },
		"file to dir":  func(e *editor, o operands) { _ = e.Remove(o.file); e.write(o.file+"/"+o.q, o.text) },
		"to its copy":  func(e *editor, o operands) { e.sh(`cp -pR "$1" copy && rm -rf "$1" && mv copy "$1"`, o.p) },
		"git add -f":   func(e *editor, o operands) { e.sh(`exec git add -f -- ":(literal)$1"`, o.p) },
	}
	// These end the short cut.
	rareEdits = map[string]func(*editor, operands){
		"ignore":  func(e *editor, o operands) { e.write(path.Dir(o.q)+"/.gitignore", path.Base(o.p)) },
		"git rm":  func(e *editor, o operands) { e.sh(`exec git rm -qr --cached -- ":(literal)$1"`, o.p) },
		"git add": func(e *editor, _ operands) { e.sh("exec git add -A", "") },
	}
)

func (e *editor) write(file, text string) {
	_, _ = e.MkdirAll(path.Dir(file), 0o777), e.WriteFile(file, []byte(text), 0o666)
}

func (e *editor) keepSizeAndTime(o operands) {
	if info, err := e.Stat(o.file); err == nil {
		e.write(o.file, strings.Repeat(o.text, 9)[:info.Size()])
		_ = e.Chtimes(o.file, info.ModTime(), info.ModTime())
	}
}

func (e *editor) sh(script, argument string) {
	_, _, _ = e.git.Try("/bin/sh", "-c", script, "sh", argument)
}

func (e *editor) path() string {
	names := make([]string, 1+e.IntN(3))
	for i := range names {
		names[i] = []string{"a", "b", "c", "a", "b", "x.cache", "*"}[e.IntN(7)]
	}
	return strings.Join(names, "/")
}

// find lists the paths, other than git's, whose mode passes.
func (e *editor) find(wanted func(fs.FileMode) bool) (paths []string) {
	_ = fs.WalkDir(e.FS(), ".", func(file string, _ fs.DirEntry, _ error) error {
		if info, err := e.Lstat(file); err == nil && wanted(info.Mode()) && !strings.HasPrefix(path.Base(file), ".") {
			paths = append(paths, file)
		}
		return nil
	})
	return paths
}

func (e *editor) edit(most int) {
	for range 1 + e.IntN(most) {
		edits := commonEdits
		if e.IntN(40) == 0 {
			edits = rareEdits
		}
		name, files := slices.Sorted(maps.Keys(edits))[e.IntN(len(edits))], e.find(fs.FileMode.IsRegular)
		o := operands{p: e.path(), q: e.path(), file: "c", text: strconv.Itoa(e.IntN(1e6))}
		if len(files) > 0 {
			o.file = files[e.IntN(len(files))]
		}
		edits[name](e, o)
		e.done = append(e.done, fmt.Sprintf("%s %+v", name, o))
	}
}

// addAll returns the tree that git add -A gives. Its index has the task's entries, and is so old that git believes no file's time.
func (y *yard) addAll(s *Slot) string {
	y.t.Helper()
	index := filepath.Join(s.TempDir(), "index")
	y.ok(errors.Join(disk.CopyIndex(s.site.admin.Path("index"), index), os.Chtimes(index, time.Time{}, time.Unix(1, 0))))
	in := y.At(s.Dir())
	in.Env = append(slices.Clone(y.Env), "GIT_INDEX_FILE="+index)
	in.Git("add", "-A")
	return in.Git("write-tree")
}

// TestRandomEditsAreStagedAsGitWould also checks that each reset gives a clean checkout, while the tip moves about.
func TestRandomEditsAreStagedAsGitWould(t *testing.T) {
	t.Parallel()
	for seed := *randomFirst; seed < *randomFirst+*randomSeeds; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			// Each strategy gets other edits, also with root and without.
			r := rand.New(rand.NewPCG(uint64(seed), uint64(testStrategy()[0])<<1+uint64(min(os.Getuid(), 1))))
			y := openYard(t, gittest.New(t, fileSet{
				".gitignore": "*.cache\n", "a/a/a": "1\n", "a/a/b": "2\n", "a/b": "3\n", "b/a/c": "4\n", "b/b/a": "5\n", "b/c": "#!6\n", "c": "7\n",
			}), t.TempDir())
			commits, short := []string{y.Git("rev-parse", "main")}, 0
			const rounds = 12
			for round := 0; round < rounds && !t.Failed(); round++ {
				lease := y.lease()
				lease.Commit = commits[max(0, len(commits)-1-r.IntN(3))]
				s, err := y.pool.Acquire(t.Context(), lease)
				y.ok(err)
				if r.IntN(4) == 0 {
					_, err := s.MoveIfClean(t.Context(), commits[r.IntN(len(commits))])
					y.ok(err)
				}
				c, tookShortCut := y.editAtRandom(s, r)
				if !c.IsZero() {
					commits = append(commits, c.Commit)
				}
				if tookShortCut {
					short++
				}
			}
			if y.Git("fsck", "--strict", "--no-dangling"); short < rounds/4 && !t.Failed() {
				t.Errorf("only %d of %d rounds took the short cut", short, rounds)
			}
		})
	}
}

// editAtRandom checks a slot at its start, at two snapshots and at its release.
func (y *yard) editAtRandom(s *Slot, r *rand.Rand) (c Change, tookShortCut bool) {
	ctx := y.t.Context()
	tree := func(c Change) string {
		tree, err := s.repo.git().TreeOf(ctx, cmp.Or(c.Commit, s.Base()))
		y.ok(err)
		return tree
	}
	root, err := os.OpenRoot(s.Dir())
	y.ok(err)
	e := &editor{Rand: r, Root: root, git: y.At(s.Dir())}
	after := func() string { return " after\n" + strings.Join(e.done, "\n") + "\n" }

	y.equal("the start", e.git.Git("--no-optional-locks", "status", "--porcelain=v2", "--branch")+e.git.Git("clean", "-nd")+"\n"+y.addAll(s),
		"# branch.oid "+s.Base()+"\n# branch.head (detached)\n"+tree(Change{}))
	closed := e.find(func(mode fs.FileMode) bool { return mode == fs.ModeDir|0o700 })
	y.equal("tracked folders left closed", fmt.Sprint(slices.DeleteFunc(closed, func(dir string) bool { return !s.site.files.hasFolder(dir) })), "[]")

	var want string
	for range 2 {
		e.edit(5)
		c, err := s.Snapshot(ctx, "")
		y.ok(err)
		want = y.addAll(s)
		y.equal("the snapshot"+after(), tree(c), want)
	}
	s.glance = &glance{suspects: suspects{tracked: map[string]git.Entry{"": {}}}} // one that differs has git list the new files first
	files, err := s.stageTouched(ctx, true)
	if tookShortCut = err == nil; tookShortCut {
		y.equal("the short cut"+after(), files.tree, want)
	} else if !errors.Is(err, errUnusual) {
		y.t.Errorf("the short cut failed%s%v", after(), err)
	}
	if r.IntN(3) == 0 {
		e.done = append(e.done, "and in a check")
		y.ok(s.Scratch(ctx, func() error { e.edit(2); return nil }))
	}
	y.ok(root.Close()) // or it would hold an overlay's mount
	c = y.release(s)
	y.equal("the change"+after(), tree(c), want)
	return c, tookShortCut
}
