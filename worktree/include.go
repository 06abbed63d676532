package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"coppice/internal/disk"
)

// mainCheckout returns the user's first checkout and its git directory or, in a
// bare repository, the one where Open was called. dir is "" if there is none.
func (r *Repo) mainCheckout() (gitDir, dir string) {
	at := r.git().Location()
	if common := at.CommonDir; filepath.Base(common) == ".git" && (at.GitDir != common || at.Root == "") {
		return common, filepath.Dir(common)
	}
	return at.GitDir, at.Root
}

// copyIncluded copies the user's ignored files that .worktreeinclude names.
func (s *Slot) copyIncluded(ctx context.Context, want *listing) (err error) {
	gitDir, from := s.repo.mainCheckout()
	var files []string
	if patterns := filepath.Join(from, ".worktreeinclude"); from != "" && disk.Exists(patterns) {
		if files, err = s.repo.git().Checkout(gitDir, from).IgnoredMatching(ctx, patterns); err != nil {
			return fmt.Errorf("read .worktreeinclude: %w", err)
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return want.file(file).ID != "" })
	if !slices.Equal(files, s.site.state.Included) {
		s.site.state.Included = files
		if err := s.site.saveState(); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(s.Dir())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range files {
		if err := disk.CopyInto(root, from, file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("copy %s for .worktreeinclude: %w", file, err)
		}
	}
	return nil
}
