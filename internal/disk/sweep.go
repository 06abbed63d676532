package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Modes describes the permissions of new files in a folder.
type Modes struct {
	// Full is what a folder or an executable file gets.
	Full fs.FileMode
	// Kept is false where the file system does not keep the executable bit.
	Kept bool
}

// ProbeModes finds the Modes of dir by trying.
func ProbeModes(dir string) (Modes, error) {
	probe := filepath.Join(dir, ".probe")
	defer func() { _ = os.Remove(probe) }()
	_ = os.Remove(probe)
	if err := os.WriteFile(probe, nil, 0o777); err != nil {
		return Modes{}, err
	}
	made, err := os.Stat(probe)
	if err != nil {
		return Modes{}, err
	}
	_ = os.Chmod(probe, 0o600) // the next stat tells
	changed, err := os.Stat(probe)
	if err != nil {
		return Modes{}, err
	}
	return Modes{Full: made.Mode().Perm(), Kept: made.Mode()&0o100 != 0 && changed.Mode()&0o100 == 0}, nil
}

// Sweeper undoes what git does not see in the tracked folders of one checkout:
// permissions, pipes, sockets and nested .git folders. It is to run after every
// forced checkout. The zero value is ready.
//
// It reads only folders that changed since a second before the last sweep. In the
// others nothing is new, and a chmod fell in a later second than the file's
// checkout, so git noticed it and wrote the file again.
type Sweeper struct {
	// since is the second in which the last sweep began.
	since int64
	// tidy holds the folders that had nothing untracked then.
	tidy map[string]bool
}

// Tracked describes a checkout.
type Tracked struct {
	// Folders holds the number of entries in each folder. The top is ".".
	Folders map[string]int
	IsFile  func(path string) bool
}

// Sweep reports whether any tracked folder below root holds something untracked.
func (s *Sweeper) Sweep(root string, want Tracked, modes Modes) (strays bool, err error) {
	last := *s
	*s = Sweeper{}
	// The file system's clock may not be ours, so we ask it.
	dotGit := filepath.Join(root, ".git")
	var stat unix.Stat_t
	if err := errors.Join(unix.Utimes(dotGit, nil), unix.Lstat(dotGit, &stat)); err != nil {
		return false, err
	}
	next := Sweeper{since: stat.Ctim.Sec, tidy: make(map[string]bool, len(want.Folders))}
	for folder, tracked := range want.Folders {
		if unix.Lstat(filepath.Join(root, folder), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			continue // setup removed it
		}
		if !last.tidy[folder] || stat.Ctim.Sec >= last.since-1 {
			found, err := sweepFolder(root, folder, want, modes)
			if err != nil {
				return false, err
			}
			if found != tracked {
				strays = true
				continue
			}
		}
		next.tidy[folder] = true
	}
	*s = next
	return strays, nil
}

// sweepFolder returns the number of entries that are left.
func sweepFolder(root, folder string, want Tracked, modes Modes) (found int, err error) {
	dir := filepath.Join(root, folder)
	if err := modes.Restore(dir); err != nil {
		return 0, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		switch {
		case folder == "." && entry.Name() == ".git":
		case entry.Name() == ".git" || entry.Type()&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
			err = errors.Join(err, Remove(file))
		case entry.Type().IsRegular() && want.IsFile(filepath.Join(folder, entry.Name())):
			err = errors.Join(err, modes.Restore(file))
			found++
		default:
			found++
		}
	}
	return found, err
}

// Restore gives a file or a folder the permissions that git would.
func (m Modes) Restore(file string) error {
	info, err := os.Lstat(file)
	if err != nil || !m.Kept {
		return err
	}
	want := m.Full
	if !info.IsDir() && info.Mode()&0o100 == 0 {
		want &^= 0o111
	}
	if info.Mode().Perm() == want {
		return nil
	}
	return os.Chmod(file, want)
}
