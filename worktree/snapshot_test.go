package worktree

import "testing"

func TestASnapshotThatGitHasPrunedIsTakenAgain(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task(`echo 1 >>a`)
	for _, edit := range []string{"true", "true", "echo 2 >>b", "true"} {
		y.in(s, edit)
		c, err := s.Snapshot(t.Context(), "")
		y.ok(err)
		y.Git("show", c.Commit)
		y.Git("prune")
	}
	y.equal("change", y.edits(y.release(s)), "M a,M b")
}
