package git

import (
	"context"
	"path/filepath"
)

// MergeRelated merges two commits against what their histories share. It touches no ref and no file.
func (r Repo) MergeRelated(ctx context.Context, ours, theirs string) (Merged, error) {
	merged, err := r.mergeTree(ctx, ours, theirs)
	if err != nil || len(merged.contentMerged) == 0 {
		return merged, err
	}
	return r.mergeWithAttributes(ctx, ours, theirs, merged)
}

// AddTracked makes the index match those files that are in it already.
func (c Checkout) AddTracked(ctx context.Context) error {
	_, err := c.exact(ctx, call{args: []string{"add", "--update"}, write: "add", durable: true})
	return err
}

// Untracked lists the files that are neither in the index nor ignored. A nested repository has a final slash.
func (c Checkout) Untracked(ctx context.Context) ([]string, error) {
	return c.others(ctx, "--exclude-standard")
}

// AddFiles puts files in the index, passing over those that have gone.
func (c Checkout) AddFiles(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := c.exact(ctx, call{
		args:  []string{"update-index", "--add", "--remove", "--replace", "-z", "--stdin"},
		stdin: joinZ(paths), write: "update-index", durable: true,
	})
	return err
}

// Locate finds the checkout that holds dir, which may belong to any repository.
func (r Repo) Locate(ctx context.Context, dir string) (Location, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Location{}, err
	}
	return Repo{launcher: r.launcher, env: r.env, workTree: dir}.locate(ctx)
}
