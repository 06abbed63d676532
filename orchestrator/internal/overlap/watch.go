package overlap

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"

	"coppice/orchestrator/internal/repository"
)

// The system's watches are shared with the user's editor, so one checkout may take
// only so many. inotify needs one for each folder; kqueue holds every file open.
const (
	maxFolders   = 8000
	maxOpenFiles = 4000
)

var errTooLarge = errors.New("too large to watch")

// watch reports changes in a checkout, and costs nothing while there are none.
type watch struct {
	folder  *repository.Folder
	changed func()
	limit   int
	// armed is cleared when there may be folders that are not watched.
	armed atomic.Bool
	// reported is set from a change until the next snapshot, so that a flood is one report.
	reported atomic.Bool

	mu      sync.Mutex
	watcher *fsnotify.Watcher
	closed  bool
}

func newWatch(folder *repository.Folder, changed func()) *watch {
	w := &watch{folder: folder, changed: changed, limit: maxFolders}
	if runtime.GOOS != "linux" {
		w.limit = maxOpenFiles
	}
	return w
}

// arm comes before each snapshot. It reports whether every later change will be noticed.
// If not, it holds no watch at all, and does not try again.
func (w *watch) arm(ctx context.Context) bool {
	w.reported.Store(false)
	if w.armed.Swap(true) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.watcher != nil
	}
	watcher, err := w.open()
	if err == nil {
		err = w.addFolders(ctx, watcher)
	}
	if err != nil {
		w.release()
		w.armed.Store(true)
	}
	return err == nil
}

func (w *watch) open() (_ *fsnotify.Watcher, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, fs.ErrClosed
	}
	if w.watcher == nil {
		if w.watcher, err = fsnotify.NewWatcher(); err != nil {
			return nil, err
		}
		go w.listen(w.watcher)
	}
	return w.watcher, nil
}

func (w *watch) addFolders(ctx context.Context, watcher *fsnotify.Watcher) error {
	wanted, used := map[string]bool{}, 0
	add := func(dir string) error {
		if used += weight(dir); used > w.limit {
			return errTooLarge
		}
		wanted[dir] = true
		if err := watcher.Add(dir); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	}
	if err := errors.Join(add(w.folder.GitDir()), w.folder.Walk(ctx, add)); err != nil {
		return err
	}
	for _, dir := range watcher.WatchList() {
		if !wanted[dir] {
			_ = watcher.Remove(dir) // it may have gone by itself
		}
	}
	return nil
}

func weight(dir string) int {
	if runtime.GOOS == "linux" {
		return 1
	}
	entries, _ := os.ReadDir(dir) // what cannot be read is not held open
	return 1 + len(entries)
}

func (w *watch) listen(watcher *fsnotify.Watcher) {
	for {
		select {
		case event, open := <-watcher.Events:
			if !open {
				return
			}
			if !w.matters(event) {
				continue
			}
			if mayAddFolders(event) || event.Name == w.folder.Root() {
				w.armed.Store(false)
			}
		case _, open := <-watcher.Errors:
			if !open {
				return
			}
			w.armed.Store(false) // events were lost
		}
		if !w.reported.Swap(true) {
			w.changed()
		}
	}
}

// matters passes over what indexers do to files, and all in the git directory but the signs of a moved HEAD.
func (w *watch) matters(event fsnotify.Event) bool {
	if dir, name := filepath.Split(event.Name); filepath.Clean(dir) == w.folder.GitDir() {
		return slices.Contains([]string{"HEAD", "HEAD.lock", "index"}, name)
	}
	return event.Op != fsnotify.Chmod && event.Name != w.folder.GitDir()
}

func mayAddFolders(event fsnotify.Event) bool {
	if filepath.Base(event.Name) == ".gitignore" {
		return true
	}
	if !event.Has(fsnotify.Create) {
		return false
	}
	info, err := os.Lstat(event.Name)
	return err == nil && info.IsDir()
}

func (w *watch) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watcher != nil {
		_ = w.watcher.Close() // it holds nothing unsaved
		w.watcher = nil
	}
}

func (w *watch) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.release()
	w.folder.Close()
}
