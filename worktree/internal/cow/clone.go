package cow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"coppice/internal/disk"
)

// Clone makes the folder to, with files that share their blocks with those in
// from. They keep their times of modification only if keepTimes is set.
func Clone(ctx context.Context, from, to string, keepTimes bool) error {
	files, ctx := errgroup.WithContext(ctx)
	files.SetLimit(runtime.GOMAXPROCS(0))
	err := filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		target := to + source[len(from):]
		if !entry.IsDir() {
			files.Go(func() error { return cloneEntry(source, target, keepTimes) })
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return os.Mkdir(target, info.Mode().Perm()|0o700)
	})
	if filesErr := files.Wait(); filesErr != nil {
		return filesErr
	}
	return err
}

func cloneEntry(source, target string, keepTime bool) error {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		link, err := os.Readlink(source)
		return errors.Join(err, os.Symlink(link, target))
	case !info.Mode().IsRegular():
		return nil // a pipe or a socket is of no use without its process
	}
	if err := cloneFile(source, target, info.Mode().Perm()); err != nil {
		return fmt.Errorf("clone a file: %w", err)
	}
	modified := time.Now()
	if keepTime {
		modified = info.ModTime()
	}
	return os.Chtimes(target, time.Time{}, modified)
}

// ProbeClone tries to clone a file in dir.
func ProbeClone(dir string) error {
	source, target := filepath.Join(dir, ".probe-source"), filepath.Join(dir, ".probe-clone")
	defer func() { _ = disk.Remove(source, target) }()
	if err := errors.Join(disk.Remove(target), os.WriteFile(source, []byte("probe"), 0o600)); err != nil {
		return err
	}
	return cloneEntry(source, target, false)
}
