package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"coppice/internal/disk"
	"coppice/internal/proc"
)

// Location says where a repository is. Its paths are absolute, with symlinks resolved.
type Location struct {
	CommonDir string
	// GitDir and Root belong to the checkout where the search began. Root is "" without one.
	GitDir, Root string
}

// origin is what a repository was opened with.
type origin struct {
	Location
	procs *proc.Group
}

// Location returns where r was opened.
func (r Repo) Location() Location { return r.origin.Location }

// Processes returns the group that r was opened with.
func (r Repo) Processes() *proc.Group { return r.origin.procs }

// Here returns r as seen from where it was opened, which gives HEAD its meaning.
func (r Repo) Here() Repo { return r.Checkout(r.origin.GitDir, "").Repo }

var notRepository = regexp.MustCompile(`not a git repository`)

// Open finds the repository that holds dir, and returns it by its common directory.
func Open(ctx context.Context, dir string, env []string, procs *proc.Group) (Repo, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Repo{}, fmt.Errorf("open repository: %w", err)
	}
	searcher := Repo{launcher: procs, env: CleanEnv(env), workTree: dir}
	if err := searcher.checkVersion(ctx); err != nil {
		return Repo{}, err
	}
	at, err := searcher.locate(ctx)
	if said(err, notRepository) {
		err = fmt.Errorf("%s is not a git repository, nor inside one", dir)
	}
	if err != nil {
		return Repo{}, err
	}
	r := newRepo(at, env, procs)
	return r, r.checkHistory(ctx)
}

// checkHistory allows for a HEAD that names a branch that was never made, as in many bare repositories.
func (r Repo) checkHistory(ctx context.Context) error {
	if _, err := r.Here().Resolve(ctx, "HEAD"); !errors.Is(err, ErrNotFound) {
		return err
	}
	branches, err := r.Refs(ctx, BranchPrefix)
	if err == nil && len(branches) == 0 {
		return errors.New("the repository has no commit yet; make a first one")
	}
	return err
}

func newRepo(at Location, env []string, procs *proc.Group) Repo {
	r := Repo{origin: &origin{at, procs}, launcher: procs, env: CleanEnv(env), gitDir: at.CommonDir, objects: newObjects(at.CommonDir)}
	r.writers = newWriters(r)
	return r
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

// Reopen is Open without a process, for the top of an ordinary checkout that is known to be sound. It reports false for any other folder.
func Reopen(dir string, env []string, procs *proc.Group) (Repo, bool) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	gitDir := filepath.Join(dir, ".git")
	if info, statErr := os.Lstat(gitDir); err != nil || statErr != nil || !info.IsDir() || exists(filepath.Join(gitDir, "commondir")) {
		return Repo{}, false
	}
	// core.bare, core.worktree and extensions.worktreeConfig can each say that the checkout is elsewhere.
	config, _ := os.ReadFile(filepath.Join(gitDir, "config"))
	if config = bytes.ToLower(config); bytes.Count(config, []byte("bare")) != 1 || !bytes.Contains(config, []byte("\tbare = false\n")) ||
		bytes.Contains(config, []byte("worktree")) {
		return Repo{}, false
	}
	return newRepo(Location{CommonDir: gitDir, GitDir: gitDir, Root: dir}, env, procs), true
}

// Locate finds the checkout that holds dir, which may belong to any repository.
func (r Repo) Locate(ctx context.Context, dir string) (Location, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Location{}, err
	}
	return Repo{launcher: r.launcher, env: r.env, workTree: dir}.locate(ctx)
}
