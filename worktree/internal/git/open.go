package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"coppice/internal/proc"
	"coppice/worktree/internal/disk"
)

// Location says where a repository is. Its paths are absolute, with symlinks resolved.
type Location struct {
	CommonDir string
	// GitDir and Root belong to the checkout where the search began. Root is "" without one.
	GitDir, Root string
}

var notRepository = regexp.MustCompile(`not a git repository`)

// Open finds the repository that holds dir, and returns it by its common directory.
func Open(ctx context.Context, dir string, env []string, l proc.Launcher) (Repo, Location, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Repo{}, Location{}, fmt.Errorf("open repository: %w", err)
	}
	searcher := Repo{launcher: l, env: CleanEnv(env), workTree: dir}
	if err := searcher.checkVersion(ctx); err != nil {
		return Repo{}, Location{}, err
	}
	at, err := searcher.locate(ctx)
	if said(err, notRepository) {
		err = fmt.Errorf("%s is not a git repository, nor inside one", dir)
	}
	if err != nil {
		return Repo{}, Location{}, err
	}
	r := Repo{launcher: l, env: searcher.env, gitDir: at.CommonDir, objects: newObjects(at.CommonDir)}
	r.writers = newWriters(r)
	return r, at, nil
}

func (r Repo) checkVersion(ctx context.Context) error {
	version, err := r.line(ctx, "version")
	if errors.Is(err, proc.ErrNotFound) {
		return fmt.Errorf("%w; install git 2.38 or newer", err)
	} else if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil {
		return fmt.Errorf("read git's version from %q: %w", version, err)
	}
	if major < 2 || major == 2 && minor < 38 {
		return fmt.Errorf("%s is too old; install git 2.38 or newer", version)
	}
	return nil
}

// locate asks in one process. Paths may hold newlines, so a line of "true" or "false" parts them.
func (r Repo) locate(ctx context.Context) (Location, error) {
	out, err := r.run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--is-inside-work-tree",
		"--git-dir", "--is-inside-work-tree", "--show-cdup")
	if err != nil {
		return Location{}, err
	}
	var at Location
	parts := strings.Split(out, "\ntrue\n")
	if len(parts) == 3 {
		at.Root = filepath.Join(r.workTree, strings.TrimSuffix(parts[2], "\n"))
	} else if parts = strings.Split(out, "\nfalse\n"); len(parts) != 3 {
		return Location{}, fmt.Errorf("locate repository: git printed %q", out)
	}
	if at.CommonDir, err = filepath.EvalSymlinks(parts[0]); err != nil {
		return Location{}, err
	}
	at.GitDir, err = filepath.EvalSymlinks(parts[1])
	return at, err
}

func exists(path string) bool { return disk.Exists(path) }
