package worktree

import "testing"

func TestALeaseGetsItsEarlierFolderIfThatIsIdle(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	earlier, later := y.task("true"), y.task("true")
	y.release(earlier)
	y.release(later)
	for _, want := range []*Slot{earlier, later} {
		lease := y.lease()
		lease.Folder = earlier.Dir()
		s, err := y.pool.Acquire(t.Context(), lease)
		y.ok(err)
		defer y.release(s)
		y.equal("folder", s.Dir(), want.Dir())
	}
}
