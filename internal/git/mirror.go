package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"coppice/internal/disk"
)

// mirrored matches the files of a git directory that are only data: no settings, hooks or paths.
var mirrored = regexp.MustCompile(`^(HEAD|shallow|packed-refs|refs/.*|objects/[0-9a-f]{2}/[0-9a-f]+|objects/pack/pack-[0-9a-f]+\.(pack|idx))$`)

// Mirror makes to a git directory with the refs and objects of the one at path below
// root, in which git must not run because a confined command could write to it.
// The mirror also reads the objects of the lenders. sample is any id of that repository.
func Mirror(root, path, to, sample string, lenders ...Repo) error {
	top, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer func() { _ = top.Close() }()
	err = disk.Remove(filepath.Join(to, "refs"), filepath.Join(to, "packed-refs"), filepath.Join(to, "shallow"), filepath.Join(to, "HEAD"))
	if err := errors.Join(err, makeGitDir(to, sample, "", lenders)); err != nil {
		return err
	}
	return fs.WalkDir(top.FS(), path, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, path+"/")
		known := strings.HasPrefix(name, "objects/") && exists(filepath.Join(to, name))
		if err != nil || !entry.Type().IsRegular() || !mirrored.MatchString(name) || known {
			return nil //nolint:nilerr // what cannot be read is not mirrored
		}
		source, err := disk.OpenIn(root, file)
		if err != nil {
			return nil //nolint:nilerr // likewise
		}
		return errors.Join(disk.WriteIn(to, name, source), source.Close())
	})
}

// makeGitDir writes all that a git directory needs, except HEAD.
func makeGitDir(dir, sample, settings string, lenders []Repo) error {
	config := "[core]\nbare = false\nlogAllRefUpdates = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	if len(sample) == 64 {
		config += "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	var alternates strings.Builder
	for _, lender := range lenders {
		alternates.WriteString(quoted(filepath.Join(lender.gitDir, "objects")) + "\n")
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		writeIn(dir, "config", config+settings), writeIn(dir, alternatesFile, alternates.String()))
}

func writeIn(dir, name, content string) error {
	return disk.WriteIn(dir, name, strings.NewReader(content))
}

// quoted is text as git reads it in a configuration, an alternates file or a fast-import script.
func quoted(text string) string { return `"` + cEscaper.Replace(text) + `"` }

var cEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// takeObjects copies a mirror's own objects into r. Each is hashed anew and checked, so none can pose as another.
func (r Repo) takeObjects(ctx context.Context, mirror string) error {
	from := r.Submodule(mirror, "").Repo
	if err := os.Remove(filepath.Join(mirror, alternatesFile)); err != nil {
		return err
	}
	ids, err := from.run(ctx, "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
	if err := errors.Join(err, from.readObjectsOf(r)); err != nil || ids == "" {
		return err
	}
	pack, err := from.do(ctx, call{args: []string{"pack-objects", "--quiet", "--stdout", "--window=0"}, stdin: ids})
	if err != nil {
		return err
	}
	_, err = r.do(ctx, call{args: []string{"unpack-objects", "-q", "--strict"}, stdin: pack, write: "unpack-objects", durable: true})
	return err
}

// Wary returns r for files that a confined command could write. Its AddAll starts
// no git in a nested repository, whose settings could name a program to run.
func (r Repo) Wary() Repo {
	r.wary = true
	return r
}

// movePointers updates the index's submodule pointers, which git does by reading
// files, and returns the pathspecs that keep git add from looking inside them.
func (c Checkout) movePointers(ctx context.Context, removals bool) (excluded []string, err error) {
	entries, err := c.Index(ctx)
	if err != nil {
		return nil, err
	}
	var present []string
	var gone []Edit
	for _, e := range entries {
		switch {
		case !e.IsSubmodule():
		case disk.IsPlain(filepath.Join(c.workTree, e.Path)):
			present, excluded = append(present, e.Path), append(excluded, ":(top,exclude,literal)"+e.Path)
		case removals:
			gone = append(gone, Edit{Path: e.Path, Old: e.Entry})
		default:
			excluded = append(excluded, ":(top,exclude,literal)"+e.Path)
		}
	}
	if len(present) > 0 {
		err = c.change(ctx, joinZ(present), "update-index", "-z", "--stdin")
	}
	return excluded, errors.Join(err, c.SetEntries(ctx, gone))
}
