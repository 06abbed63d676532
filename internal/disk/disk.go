// Package disk holds the file operations that slots need and package os lacks.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Space returns the bytes that are free to this user, and all bytes, on the file system of dir.
func Space(dir string) (free, total uint64, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return stat.Bavail * uint64(stat.Bsize), stat.Blocks * uint64(stat.Bsize), nil
}

// Size adds up the files below dir that can be read.
func Size(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// Exists reports whether something, even a dangling symlink, is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsFolder reports whether path is a folder, and not a symlink to one.
func IsFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// Unlock lets the owner read every file and change every folder below dir, as far as it can.
func Unlock(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return nil
		}
		need := fs.FileMode(0o400)
		if entry.IsDir() {
			need = 0o700
		}
		if info, err := entry.Info(); err == nil && info.Mode()&need != need {
			_ = os.Chmod(path, info.Mode()|need)
		}
		return nil
	})
}

// Remove removes the paths and all below them, read-only folders too.
func Remove(paths ...string) (err error) {
	for _, path := range paths {
		if os.RemoveAll(path) != nil {
			Unlock(path)
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// EnsureFolder makes path a folder, in place of whatever else is there.
func EnsureFolder(path string) error {
	if IsFolder(path) {
		return nil
	}
	return errors.Join(os.RemoveAll(path), os.MkdirAll(path, 0o777))
}

// CopyIndex copies a file with its time of modification, by which git tells
// which entries of an index it cannot trust.
func CopyIndex(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	_ = os.Remove(to) // ext4 flushes a file that is truncated and rewritten
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// CopyInto copies the file or symlink at path below from to the same path below to, and never outside it.
func CopyInto(to *os.Root, from, path string) error {
	source := filepath.Join(from, path)
	if err := errors.Join(to.MkdirAll(filepath.Dir(path), 0o777), to.RemoveAll(path)); err != nil {
		return err
	}
	// A link to a file becomes the file: a write must not reach the original.
	info, err := os.Stat(source)
	if err != nil || !info.Mode().IsRegular() {
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return to.Symlink(link, path)
	}
	content, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	target, err := to.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Close())
}

// Same reports whether two paths lead to one file.
func Same(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Replace gives file its content at once, and returns when that would survive a power cut.
func Replace(file string, content []byte) error {
	if err := renameio.WriteFile(file, content, 0o600, renameio.WithTempDir(filepath.Dir(file))); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Backdated reports whether a file has changed since another did, yet claims to have been modified in another second.
func Backdated(path string, since Stamp) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Ctim.Nano() >= since.changed && stat.Ctim.Sec != stat.Mtim.Sec
}
