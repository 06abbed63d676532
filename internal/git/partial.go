package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"golang.org/x/sys/unix"
)

// The calls here look only at the paths that they are given.

// UntrackedAmong lists the files at or below paths that are neither in the index
// nor ignored. A nested repository has a final slash.
func (c Checkout) UntrackedAmong(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := c.exact(ctx, call{
		args: append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths...), env: literalPaths, fatal: unreadable,
	})
	return splitZ(out), err
}

// CleanAmong is Clean at and below paths.
func (c Checkout) CleanAmong(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := c.exact(ctx, call{args: append([]string{"clean", "-ffdq", "--"}, paths...), env: literalPaths, write: "clean"})
	return err
}

// Restore writes files as the index has them.
func (c Checkout) Restore(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	return c.change(ctx, joinZ(files), "checkout-index", "--force", "--index", "-z", "--stdin")
}

// RestoreFrom makes paths, in the index and on the disk, as a commit has or lacks them.
func (c Checkout) RestoreFrom(ctx context.Context, commit string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := c.exact(ctx, call{
		args: append([]string{"restore", "--quiet", "--staged", "--worktree", "--source=" + commit, "--"}, paths...), env: literalPaths, write: "restore",
	})
	return err
}

// Switch takes the index and the files from one commit to another. The files that differ must be unedited, or gone.
func (c Checkout) Switch(ctx context.Context, from, to string) error {
	return c.change(ctx, "", "read-tree", "-m", "-u", from, to)
}

// Staged lists how the index differs from commit. A path with a conflict has no New.
func (c Checkout) Staged(ctx context.Context, commit string) ([]Edit, error) {
	out, err := c.exact(ctx, call{args: slices.Concat([]string{"diff-index", "--cached"}, rawDiff, []string{commit, "--"})})
	if err != nil {
		return nil, err
	}
	return parseRawDiff(out), nil
}

// Store stores files as git add would, whatever their times say, and returns their
// entries. Each comes with the one that it had, if any, which bears on line ends
// and modes. It also stores what UntrackedAmong lists for others, and a nested repository
// as a pointer. With others, no file may be a submodule, in which git would be started.
// c's index is replaced by one of these files alone.
func (c Checkout) Store(ctx context.Context, files map[string]Entry, others []string) (map[string]Entry, error) {
	if len(files)+len(others) == 0 {
		return nil, nil
	}
	few := &index.Index{Version: 2}
	var paths []string
	for path, entry := range files {
		if paths = append(paths, path); entry == (Entry{}) {
			continue
		}
		mode, err := filemode.New(entry.Mode)
		if err != nil || !plumbing.IsHash(entry.ID) {
			return nil, errNotSHA1
		}
		few.Entries = append(few.Entries, &index.Entry{Name: path, Mode: mode, Hash: plumbing.NewHash(entry.ID)})
	}
	if err := c.writeIndex(few); err != nil {
		return nil, err
	}
	if err := c.store(ctx, paths, others); err != nil {
		return nil, err
	}
	few, err := c.readIndex()
	if err != nil {
		return nil, err
	}
	stored := make(map[string]Entry, len(few.Entries))
	for _, e := range few.Entries {
		stored[e.Name] = Entry{Mode: e.Mode.String()[1:], ID: e.Hash.String()}
	}
	for _, path := range paths {
		if stored[path] == (Entry{}) {
			return nil, fmt.Errorf("git did not store %q", path)
		}
	}
	return stored, nil
}

var someIgnored = regexp.MustCompile(`The following paths are ignored`)

func (c Checkout) store(ctx context.Context, files, others []string) error {
	store := call{args: []string{"update-index", "--add", "-z", "--stdin"}, stdin: joinZ(files), write: "add", durable: true}
	if len(others) > 0 {
		store.args, store.stdin = slices.Concat([]string{"add", "--no-ignore-errors", "--"}, files, others), ""
		store.env, store.fatal = literalPaths, unreadable
	} else if len(files) <= 2 { // for so few, a sync of each is less work than a batch
		store.config = []string{"core.fsyncMethod=fsync"}
	}
	_, err := c.exact(ctx, store)
	if exited(err, 1) && said(err, someIgnored) && !said(err, unreadable) { // it has added the rest
		return nil
	}
	return err
}

// Adopt tells the index that its files are unedited, although they are copies with other inodes and times.
func (c Checkout) Adopt(ctx context.Context) error {
	whole, err := c.readIndex()
	if err != nil {
		return c.refreshStats(ctx) // which reads every file
	}
	for _, e := range whole.Entries {
		var stat unix.Stat_t
		if unix.Lstat(filepath.Join(c.workTree, e.Name), &stat) == nil && e.Size == uint32(stat.Size) {
			e.CreatedAt, e.ModifiedAt = time.Unix(stat.Ctim.Unix()), time.Unix(stat.Mtim.Unix())
			e.Dev, e.Inode, e.UID, e.GID = uint32(stat.Dev), uint32(stat.Ino), stat.Uid, stat.Gid
		}
	}
	return c.writeIndex(whole)
}

// Matches reports whether the tracked files are as the index has them.
func (c Checkout) Matches(ctx context.Context) bool {
	_, err := c.exact(ctx, call{args: []string{"update-index", "--ignore-submodules", "--refresh"}})
	return err == nil
}

func (c Checkout) readIndex() (*index.Index, error) {
	content, err := os.ReadFile(c.index)
	read := &index.Index{}
	return read, errors.Join(err, index.NewDecoder(bytes.NewReader(content)).Decode(read))
}

func (c Checkout) writeIndex(whole *index.Index) error {
	var content bytes.Buffer
	if err := index.NewEncoder(&content).Encode(whole); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(c.index), os.WriteFile(c.index, content.Bytes(), 0o666))
}
