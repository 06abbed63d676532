package worktree

import (
	"cmp"
	"context"
	"fmt"

	"coppice/worktree/internal/cow"
	"coppice/worktree/internal/disk"
)

// IsVeiled reports whether dir is a slot whose overlay this process cannot see, since it was mounted in a namespace.
func (r *Repo) IsVeiled(dir string) bool {
	s, ok := loadSite(dir, r.CommonDir())
	return ok && s.state.Strategy == Overlay && !cow.IsMounted(dir)
}

// Reveal fills a veiled slot's folder, as this process sees it, with a copy of a
// snapshot of that slot. It writes only the files that differ from the last copy.
func (r *Repo) Reveal(ctx context.Context, dir string, snapshot Change) error {
	if !r.IsVeiled(dir) {
		return fmt.Errorf("%s is not an overlay in another namespace", dir)
	}
	s, _ := loadSite(dir, r.CommonDir())
	copied := r.git.Checkout(string(s.admin), dir).WithIndex(s.record("copy.index"))
	err := disk.EnsureFolder(dir)
	if err == nil {
		err = copied.ForceFiles(ctx, cmp.Or(snapshot.Commit, "HEAD"))
	}
	if err != nil {
		return fmt.Errorf("copy the worktree: %w", explainFull(err))
	}
	return s.admin.Link()
}
