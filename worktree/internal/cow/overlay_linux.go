package cow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"coppice/internal/disk"
)

// Mount does nothing if Dir is mounted already.
func (o Overlay) Mount() error {
	if IsMounted(o.Dir) {
		return nil
	}
	// A volatile mount leaves a mark that would refuse the next.
	if err := errors.Join(disk.Remove(o.Work+"/work"), os.MkdirAll(o.Work, 0o700), disk.EnsureFolder(o.Dir)); err != nil {
		return err
	}
	// Descriptors stand in for paths, which may be long or hold commas and colons.
	var names []string
	for _, dir := range append([]string{o.Upper, o.Work}, o.Lower...) {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return &os.PathError{Op: "open layer", Path: dir, Err: err}
		}
		defer func() { _ = unix.Close(fd) }()
		names = append(names, fmt.Sprint("/proc/self/fd/", fd))
	}
	options := fmt.Sprintf("upperdir=%s,workdir=%s,lowerdir=%s,index=off,metacopy=off", names[0], names[1], strings.Join(names[2:], ":"))
	if o.Rootless {
		options += ",userxattr"
	} else {
		options += ",redirect_dir=on" // or folders could not be renamed
	}
	// Without volatile, which came with Linux 5.10, each unmount syncs the whole disk.
	err := unix.Mount("coppice", o.Dir, "overlay", 0, options+",volatile")
	if errors.Is(err, unix.EINVAL) {
		err = unix.Mount("coppice", o.Dir, "overlay", 0, options)
	}
	if err != nil {
		return fmt.Errorf("mount an overlay: %w", err)
	}
	return nil
}

// IsMounted reports whether an overlay is mounted on dir itself.
func IsMounted(dir string) bool {
	var own, parent unix.Stat_t
	var system unix.Statfs_t
	return unix.Lstat(dir, &own) == nil && unix.Lstat(filepath.Dir(dir), &parent) == nil && own.Dev != parent.Dev &&
		unix.Statfs(dir, &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
}

// Unmount removes the overlay on dir, if there is one. It fails while a program has that open.
func Unmount(dir string) error {
	// A process that is being started holds copies of our descriptors for a moment, even of those closed since.
	for deadline := time.Now().Add(time.Second); ; time.Sleep(5 * time.Millisecond) {
		if err := unmount(dir, 0); !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

// Detach is Unmount, but leaves programs with what they have open.
func Detach(dir string) error { return unmount(dir, unix.MNT_DETACH) }

func unmount(dir string, flags int) error {
	if !IsMounted(dir) {
		return nil
	}
	if err := unix.Unmount(dir, flags|unix.UMOUNT_NOFOLLOW); err != nil {
		return &os.PathError{Op: "unmount", Path: dir, Err: err}
	}
	return nil
}

// Veil returns "" for a folder of Upper that is merged with those of the same
// name below. Otherwise it says that the folder hides them, or where it was moved from.
func (o Overlay) Veil(dir string) (veil string, err error) {
	prefix := "trusted.overlay."
	if o.Rootless {
		prefix = "user.overlay."
	}
	var value [unix.PathMax]byte
	for _, name := range []string{"opaque", "redirect"} {
		if n, err := unix.Lgetxattr(dir, prefix+name, value[:]); err == nil {
			veil += name + "=" + string(value[:n])
		} else if !errors.Is(err, unix.ENODATA) {
			return "", &os.PathError{Op: "read attribute", Path: dir, Err: err}
		}
	}
	return veil, nil
}

// isTrusted reports whether this process can write the attributes that only the real root may.
func isTrusted(dir string) bool { return unix.Lsetxattr(dir, "trusted.coppice", []byte("y"), 0) == nil }
