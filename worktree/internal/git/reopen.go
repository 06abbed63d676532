package git

import (
	"bytes"
	"os"
	"path/filepath"

	"coppice/internal/proc"
)

// Reopen is Open without a process, for the top of an ordinary checkout that is known to be sound. It reports false for any other folder.
func Reopen(dir string, env []string, l proc.Launcher) (Repo, Location, bool) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	gitDir := filepath.Join(dir, ".git")
	if info, statErr := os.Lstat(gitDir); err != nil || statErr != nil || !info.IsDir() || exists(filepath.Join(gitDir, "commondir")) {
		return Repo{}, Location{}, false
	}
	// core.bare, core.worktree and extensions.worktreeConfig can each say that the checkout is elsewhere.
	config, _ := os.ReadFile(filepath.Join(gitDir, "config"))
	if config = bytes.ToLower(config); bytes.Count(config, []byte("bare")) != 1 || !bytes.Contains(config, []byte("\tbare = false\n")) ||
		bytes.Contains(config, []byte("worktree")) {
		return Repo{}, Location{}, false
	}
	r := Repo{launcher: l, env: CleanEnv(env), gitDir: gitDir, objects: newObjects(gitDir)}
	r.writers = newWriters(r)
	return r, Location{CommonDir: gitDir, GitDir: gitDir, Root: dir}, true
}
