package overlap

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/internal/gittest"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/repository"
)

func openRepo(t *testing.T, files map[string]string) (*gittest.Repo, *repository.Repo) {
	t.Helper()
	user := gittest.New(t, files)
	repo, err := repository.Open(t.Context(), user.Dir, user.Env, proc.NewGroup(user.Dir))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	return user, repo
}

func newTestWatch(t *testing.T) (*gittest.Repo, *watch, <-chan struct{}) {
	t.Helper()
	user, repo := openRepo(t, map[string]string{"src/a": "a\n", ".gitignore": "build\n"})
	user.Write("build/deep/out", "")
	folder, err := repo.OpenFolder(t.Context(), user.Dir, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	changes := make(chan struct{}, 1000)
	w := newWatch(folder, func() { changes <- struct{}{} })
	t.Cleanup(w.close)
	return user, w, changes
}

func (w *watch) watched() string {
	var dirs []string
	for _, dir := range w.watcher.WatchList() {
		below, _ := filepath.Rel(w.folder.Root(), dir)
		dirs = append(dirs, below)
	}
	slices.Sort(dirs)
	return strings.Join(dirs, " ")
}

func TestAWatchFollowsNewFoldersAndIgnoreRules(t *testing.T) {
	t.Parallel()
	user, w, changes := newTestWatch(t)
	for _, step := range []struct{ script, want string }{
		{"true", ". .git src"},
		{"mkdir -p new/deep", ". .git new new/deep src"},
		{"echo new >.gitignore", ". .git build build/deep src"},
	} {
		user.Sh(step.script)
		for w.arm(t.Context()) && w.watched() != step.want {
			select {
			case <-changes:
			case <-time.After(time.Minute):
				t.Fatalf("after %s it watches %s", step.script, w.watched())
			}
		}
		if w.watcher == nil {
			t.Fatal("it gave up watching")
		}
	}
}

func TestACheckoutPastTheLimitHoldsNoWatch(t *testing.T) {
	t.Parallel()
	_, w, _ := newTestWatch(t)
	w.limit = 2
	for range 2 {
		if w.arm(t.Context()) || w.watcher != nil {
			t.Fatal("it is watched")
		}
	}
}
