package worktree

import (
	"context"
	"path/filepath"
)

// HooksPath returns core.hooksPath from the top of the checkout, or "" if the
// hooks are not among the repository's files.
func (r *Repo) HooksPath(ctx context.Context) (string, error) {
	path, err := r.git.HooksPath(ctx)
	if err == nil && filepath.IsAbs(path) && r.at.Root != "" {
		path, err = filepath.Rel(r.at.Root, path)
	}
	if err != nil || !filepath.IsLocal(path) {
		return "", err
	}
	return filepath.Clean(path), nil
}
