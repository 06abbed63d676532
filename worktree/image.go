package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"coppice/internal/disk"
	"coppice/worktree/internal/cow"
)

// Each image has a folder in imagesFolder, with its files, their index and, once it is whole, its state.
const imagesFolder = "images"

// image is a checkout that is never changed, from which slots are made by copy-on-write.
type image struct {
	dir string
	imageState
	// parent has the layers below an overlay's.
	parent *image
	// intact is unset for one from before this process, which a power cut may have damaged.
	intact bool
	// users counts the sites and images that stand on it.
	users int
}

type imageState struct {
	Strategy       Strategy
	Rootless       bool
	Commit, Parent string
	// Setup and Included are those of the slot that the image was made from, if it was.
	Setup    setupState
	Included []string
}

func (i *image) path(name string) string { return filepath.Join(i.dir, name) }

func (i *image) files() string { return i.path("files") }

// layers lists the folders of i and of those below it.
func (i *image) layers() (dirs []string) {
	for ; i != nil; i = i.parent {
		dirs = append(dirs, i.files())
	}
	return dirs
}

// imageStore keeps the images that are in use, and the latest of each kind.
type imageStore struct {
	dir string
	// building is held to look for an image and make one, so that slots that start together share it.
	building chan struct{}

	mu  sync.Mutex
	all []*image // the oldest first
	// latest is the greatest name so far. None is used twice.
	latest int64
	// settingUp holds, by command, what is closed when a setup that may be shared has ended.
	settingUp map[string]chan struct{}
}

func openImageStore(dir string) *imageStore {
	store := &imageStore{dir: dir, building: make(chan struct{}, 1), settingUp: map[string]chan struct{}{}}
	entries, _ := os.ReadDir(dir) // none yet
	for _, entry := range entries {
		i := &image{dir: filepath.Join(dir, entry.Name())}
		number, _ := strconv.ParseInt(entry.Name(), 10, 64)
		store.latest = max(store.latest, number)
		var err error
		i.imageState, err = readRecord[imageState](i.path(stateFile))
		if i.parent = store.use(i.Parent); err == nil && (i.parent != nil || i.Parent == "") {
			store.all = append(store.all, i)
		} else if errors.Is(err, os.ErrNotExist) {
			_ = i.remove() // it was half made; the next daemon tries again
		}
	}
	return store
}

// use returns the image of a name, counted as in use, or nil.
func (store *imageStore) use(name string) *image {
	store.mu.Lock()
	defer store.mu.Unlock()
	for _, i := range store.all {
		if filepath.Base(i.dir) == name {
			i.users++
			return i
		}
	}
	return nil
}

func (store *imageStore) release(images ...*image) {
	store.mu.Lock()
	defer store.mu.Unlock()
	for _, i := range images {
		if i != nil {
			i.users--
		}
	}
}

// candidates returns the images of a kind, the newest first, counted as in use.
func (store *imageStore) candidates(kind imageState) (found []*image) {
	store.mu.Lock()
	defer store.mu.Unlock()
	for _, i := range slices.Backward(store.all) {
		if i.isLike(kind) {
			i.users, found = i.users+1, append(found, i)
		}
	}
	return found
}

func (s imageState) isLike(other imageState) bool {
	return s.Strategy == other.Strategy && s.Rootless == other.Rootless && s.Setup.Command == other.Setup.Command
}

// begin makes the folder of a new image. Names sort by age, so a parent's comes first.
func (store *imageStore) begin(state imageState, parent *image) (*image, error) {
	i := &image{imageState: state, parent: parent, intact: true, users: 1}
	if i.Parent = ""; parent != nil {
		i.Parent = filepath.Base(parent.dir)
	}
	store.mu.Lock()
	defer store.mu.Unlock()
	store.latest = max(store.latest+1, time.Now().UnixNano())
	i.dir = filepath.Join(store.dir, strconv.FormatInt(store.latest, 10))
	return i, os.MkdirAll(i.dir, 0o700)
}

// finish adds an image, in use by the caller, or removes it if making it failed.
func (store *imageStore) finish(i *image, failure error) error {
	if failure == nil {
		failure = writeRecord(i.path(stateFile), i.imageState)
	}
	if failure != nil {
		return errors.Join(failure, i.remove())
	}
	store.mu.Lock()
	store.all = append(store.all, i)
	if i.parent != nil {
		i.parent.users++
	}
	store.mu.Unlock()
	store.collect(true)
	return nil
}

// collect removes the images that nothing stands on, and returns their size.
func (store *imageStore) collect(spareLatest bool) (bytes int64) {
	store.mu.Lock()
	var kept, unused []*image
	for _, i := range slices.Backward(store.all) {
		latest := !slices.ContainsFunc(kept, func(newer *image) bool { return newer.isLike(i.imageState) })
		if i.users > 0 || latest && spareLatest {
			kept = append(kept, i)
		} else if unused = append(unused, i); i.parent != nil {
			i.parent.users--
		}
	}
	slices.Reverse(kept)
	store.all = kept
	store.mu.Unlock()
	for _, i := range unused {
		bytes += disk.Size(i.dir)
		_ = i.remove() // the next daemon tries again
	}
	return bytes
}

func (i *image) remove() error {
	if err := errors.Join(cow.Detach(i.path("view")), disk.Remove(i.path(stateFile))); err != nil {
		return err
	}
	return disk.Remove(i.dir)
}
