package files

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"coppice/internal/proc"
)

const searchTimeout = time.Minute

var errSearchTimeout = errors.New("the search took too long; narrow the path or the pattern")

// walk calls visit, concurrently, with the name below dir of all that is not a folder and at most
// depth folders down. It follows no link below dir, and passes over .git and what cannot be read.
func walk(ctx context.Context, dir string, depth int, visit func(name string)) error {
	var walkers errgroup.Group
	walkers.SetLimit(runtime.GOMAXPROCS(0))
	var enter func(prefix string, depth int)
	enter = func(prefix string, depth int) {
		entries, _ := os.ReadDir(dir + "/" + prefix)
		for _, entry := range entries {
			switch name := prefix + entry.Name(); {
			case isGitDir(entry.Name()):
			case !entry.IsDir():
				visit(name)
			case depth == 0 || ctx.Err() != nil:
			case !walkers.TryGo(func() error { enter(name+"/", depth-1); return nil }):
				enter(name+"/", depth-1)
			}
		}
	}
	walkers.Go(func() error { enter("", depth); return nil })
	return errors.Join(walkers.Wait(), context.Cause(ctx))
}

// searchable returns the names below dir that git does not ignore, sorted. Where git lists nothing,
// dir is ignored as a whole or in no repository; it was asked for by name, so all its files count.
func (f files) searchable(ctx context.Context, dir string) (names []string, err error) {
	names, nested := f.knownToGit(ctx, dir)
	if len(names)+len(nested) == 0 {
		var mu sync.Mutex
		err = walk(ctx, dir, math.MaxInt, func(name string) {
			mu.Lock()
			defer mu.Unlock()
			names = append(names, name)
		})
	}
	for _, folder := range nested {
		path := filepath.Join(dir, folder)
		if info, err := os.Lstat(path); err != nil || path == dir {
			continue
		} else if !info.IsDir() {
			names = append(names, folder)
			continue
		}
		inner, err := f.searchable(ctx, path)
		if err != nil {
			return nil, err
		}
		for _, name := range inner {
			names = append(names, filepath.Join(folder, name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err // git lists a conflicted file once for each side
}

// knownToGit lists apart the submodules and nested repositories, which have rules of their own.
func (f files) knownToGit(ctx context.Context, dir string) (names, nested []string) {
	var out strings.Builder
	err := proc.Run(ctx, f.workspace, proc.Command{
		// A configured monitor would be a command that nobody permitted.
		Args:   []string{"git", "-c", "core.fsmonitor=false", "-C", dir, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"},
		Stdout: &out,
	})
	if err != nil {
		return nil, nil
	}
	for line := range strings.SplitSeq(out.String(), "\x00") { // "? NAME", or "TAG MODE HASH STAGE\tNAME"
		name, untracked := strings.CutPrefix(line, "? ")
		if !untracked {
			_, name, _ = strings.Cut(line, "\t")
		}
		switch {
		case name == "":
		case strings.HasSuffix(name, "/"), !untracked && strings.HasPrefix(line[1:], " 160000"):
			nested = append(nested, name)
		default:
			names = append(names, name)
		}
	}
	return names, nested
}
