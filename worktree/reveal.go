package worktree

import (
	"cmp"
	"context"
	"fmt"

	"coppice/internal/disk"
	"coppice/worktree/internal/cow"
)

// Reveal lets other programs see the files of the slot in dir. If that is an overlay in another namespace, it
// fills the folder, as this process sees it, with a copy of a snapshot. It writes only what differs from the last copy.
func (r *Repo) Reveal(ctx context.Context, dir string, takeSnapshot func() (Change, error)) error {
	s, ok := loadSite(dir, r.commonDir())
	if !ok || s.state.Strategy != Overlay || cow.IsMounted(dir) {
		return nil
	}
	snapshot, err := takeSnapshot()
	if err != nil {
		return err
	}
	copied := r.git().Checkout(string(s.admin), dir).WithIndex(s.record("copy.index"))
	if err = disk.EnsureFolder(dir); err == nil {
		err = copied.ForceFiles(ctx, cmp.Or(snapshot.Commit, "HEAD"))
	}
	if err != nil {
		return fmt.Errorf("copy the worktree: %w", explainFull(err))
	}
	return s.admin.Link()
}
