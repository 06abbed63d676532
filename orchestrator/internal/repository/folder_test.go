package repository

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"coppice/worktree"
)

func (y *yard) folder(dir string) *Folder {
	y.t.Helper()
	f, err := y.repo.OpenFolder(y.t.Context(), filepath.Join(y.Dir, dir), y.t.TempDir())
	y.ok(err)
	return f
}

func (y *yard) expectSnapshot(f *Folder, want string, branches ...string) {
	y.t.Helper()
	var targets []worktree.Target
	for _, branch := range branches {
		targets = append(targets, worktree.Target{Branch: branch})
	}
	c, nearest, err := f.Snapshot(y.t.Context(), targets)
	y.ok(err)
	paths, err := y.repo.ChangedPaths(y.t.Context(), c)
	y.ok(err)
	if got := fmt.Sprint(nearest.Branch, paths); got != want {
		y.t.Errorf("the snapshot is %s, want %s", got, want)
	}
}

func TestAFolderIsOnlyRead(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	f := y.folder("dir")
	y.expectSnapshot(f, "main[]", "main")
	y.Sh(`echo 1 >>a; git add a; rm b; mkdir b; echo 2 >b/new; echo 3 >x.cache; echo 4 >forced.cache; git add -f forced.cache
		echo KEY=1 >.env; head -c 2000000 /dev/zero >big; git init -q nested; echo 5 >nested/file; echo 6 >':(odd) name'`)
	const state = `find . -path ./.git/objects -prune -o -exec ls -ldi {} + | sort; cksum .git/index`
	before := y.Sh(state)
	y.expectSnapshot(f, "main[:(odd) name a b b/new forced.cache]", "main")
	if after := y.Sh(state); after != before {
		t.Errorf("the checkout was\n%s\nand is\n%s", before, after)
	}
}

func TestAFoldersWorkIsWhatTheNearestTargetLacks(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Sh(`git worktree add -q -b feature ../other; echo 1 >>a; git commit -qam Landed; git branch fresh
		cd ../other; echo 2 >>b; git commit -qam Mine; echo 3 >>dir/c`)
	other := y.folder("../other")
	y.expectSnapshot(other, "main[b dir/c]", "gone", "main")
	y.expectSnapshot(other, "feature[dir/c]", "main", "feature")
	y.expectSnapshot(other, "[dir/c]")
	y.expectSnapshot(y.folder("."), "main[]", "fresh", "main")
	y.Sh(`cd ../other; git checkout -q --detach; git checkout -q dir; git sparse-checkout set nothing`)
	y.expectSnapshot(other, "main[b]", "main")
	y.Sh(`cd ../other; echo 4 >>a; git commit -qam Clash; ! git merge main`)
	y.expectSnapshot(other, "main[a b]", "main")
}

func TestAFolderThatGitIsChangingHasNoSnapshot(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	f := y.folder(".")
	y.Sh(`echo 1 >>a; touch .git/refs/heads/main.lock`)
	if _, _, err := f.Snapshot(t.Context(), nil); !errors.Is(err, ErrMoving) {
		t.Errorf("got %v", err)
	}
	y.Sh(`touch -t 200001010000 .git/refs/heads/main.lock`)
	y.expectSnapshot(f, "[a]")
	y.Sh(`rm .git/refs/heads/main.lock; git gc -q --prune=now`)
	y.expectSnapshot(f, "[a]")
	y.Git("cat-file", "-e", f.last)
}

func TestOnlyThisRepositorysFoldersOpen(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Sh(`git init -q nested`)
	for _, dir := range []string{"nested", ".git", "missing"} {
		if _, err := y.repo.OpenFolder(t.Context(), filepath.Join(y.Dir, dir), t.TempDir()); err == nil {
			t.Errorf("%s was opened", dir)
		}
	}
}

func TestWalkPassesOverWhatNoSnapshotHolds(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Sh(`mkdir -p top.cache/x new/deep.cache/x new/empty; touch top.cache/x/f new/f new/deep.cache/x/f; git init -q nested`)
	var dirs []string
	y.ok(y.folder(".").Walk(t.Context(), func(dir string) error {
		dirs = append(dirs, strings.TrimPrefix(dir, y.Dir))
		return nil
	}))
	if got := fmt.Sprint(dirs); got != "[ /dir /new /new/empty]" {
		t.Errorf("it visited %s", got)
	}
}
