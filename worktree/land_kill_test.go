//go:build killpoints

package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

var killedChanges = []fileSet{{"a": "1\n", "gone": deleted}, {"new/f": "new\n"}}

// TestLandingToBeKilled is the process that TestLandingSurvivesAKill kills.
func TestLandingToBeKilled(t *testing.T) {
	dir := os.Getenv("KILLED_REPO")
	if dir == "" {
		t.Skip("runs only as a child")
	}
	r := openQueueRig(t, gittest.New(t, nil).At(dir), "")
	r.expect(r.submit(killedChanges...), Landed)
}

func TestLandingSurvivesAKill(t *testing.T) {
	t.Parallel()
	for _, write := range []string{"write-tree", "commit-tree", "set-ref", "record-landing", "hold-ref", "advance-checkout", "move-ref", "forget-landing"} {
		for _, point := range []string{"before-" + write, "after-" + write} {
			t.Run(point, func(t *testing.T) {
				t.Parallel()
				r := newQueueRig(t, "", fileSet{"a": "0\n", "gone": "", "mine": ""})
				s := r.changes(killedChanges...)
				r.Write("mine", "edited")
				r.At(r.side).Write("plan", point+" 1")
				orphans := proc.NewGroup(r.side)
				err := proc.Run(t.Context(), orphans, proc.Command{
					Args: []string{os.Args[0], "-test.run=^TestLandingToBeKilled$"},
					Env:  append(slices.Clone(r.Env), "KILLED_REPO="+r.Dir, "TMPDIR="+r.side, "COPPICE_KILL_PLAN="+filepath.Join(r.side, "plan")),
				})
				if err == nil || !strings.HasSuffix(err.Error(), "137") || orphans.Kill() != nil {
					t.Fatalf("the child ended with %v", err)
				}
				r.restart()
				r.expectSh("git status -s", "M mine")
				s[0].MayHaveLanded, s[1].MayHaveLanded = true, true
				r.queue.Submit(s...)
				r.expect(s, Landed)
				r.expectSh("git status -s; git rev-list --count main; cat a new/f", "M mine\n3\n1\nnew")
			})
		}
	}
}
