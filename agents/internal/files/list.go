package files

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"coppice/internal/proc"
)

const searchTimeout = time.Minute

var errSearchTimeout = errors.New("the search took too long; narrow the path or the pattern")

// walk lists, relative to dir, what is not a folder and at most depth folders down.
// It follows no link below dir, and passes over .git and what cannot be read.
func walk(ctx context.Context, dir string, depth int) ([]string, error) {
	var names []string
	// The slash makes dir itself be followed if it is a link.
	err := filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, unreadable error) error {
		name, err := filepath.Rel(dir, path)
		switch {
		case err != nil, ctx.Err() != nil:
			return errors.Join(err, context.Cause(ctx))
		case unreadable != nil, name == ".":
		case entry.IsDir() && (isGitDir(entry.Name()) || strings.Count(name, "/") >= depth):
			return fs.SkipDir
		case !entry.IsDir() && !isGitDir(entry.Name()):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// searchable returns the absolute paths of the regular files under dir that git
// does not ignore, sorted. Where git lists nothing, dir is ignored as a whole or
// in no repository; it was asked for by name, so all its files count.
func (f files) searchable(ctx context.Context, dir string) ([]string, error) {
	names := f.knownToGit(ctx, dir)
	if len(names) == 0 {
		var err error
		if names, err = walk(ctx, dir, math.MaxInt); err != nil {
			return nil, err
		}
	}
	var paths []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		switch info, err := os.Lstat(path); {
		case err != nil, path == dir:
		case info.Mode().IsRegular():
			paths = append(paths, path)
		case info.IsDir(): // a submodule or a nested repository, with rules of its own
			inner, err := f.searchable(ctx, path)
			if err != nil {
				return nil, err
			}
			paths = append(paths, inner...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil // git lists a conflicted file once for each side
}

func (f files) knownToGit(ctx context.Context, dir string) []string {
	var out strings.Builder
	err := proc.Run(ctx, f.workspace, proc.Command{
		// A configured monitor would be a command that nobody permitted.
		Args:   []string{"git", "-c", "core.fsmonitor=false", "-C", dir, "ls-files", "-z", "--cached", "--others", "--exclude-standard"},
		Stdout: &out,
	})
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == 0 })
}
