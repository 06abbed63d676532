package worktree

import (
	"strings"
	"testing"

	"coppice/internal/git"
)

func TestNewQueueFinishesARecordedLanding(t *testing.T) {
	t.Parallel()
	const (
		half     = "echo 1 >a; rm gone b; mkdir new; : >new/f; "
		whole    = "git read-tree -m -u main $TO; "
		landed   = "Land\n1\n1\nnew/f"
		unlanded = "Start\n0\n0\ngone"
	)
	for name, c := range map[string]struct{ left, want string }{
		"nothing done":     {"", landed},
		"files half done":  {half, landed},
		"index done":       {whole, landed},
		"branch moved":     {whole + "git update-ref HEAD $TO", landed},
		"our locks":        {half + "echo $TO >.git/refs/heads/main.lock; touch .git/index.lock .git/HEAD.lock", landed},
		"other work since": {half + "echo u >other; git add other", landed + "\nA  other"},
		"edited on top":    {whole + "echo u >a", "Land\nu\n1\nnew/f\n M a"},
		"edited instead":   {half + "echo u >b", "Start\n0\nu\ngone\n M b"},
		"committed since":  {half + "git commit -q --allow-empty -m Mine", "Mine\n0\n0\ngone"},
		"committed ours":   {whole + "git commit -qm Mine", "Mine\n1\n1\nnew/f"},
		"switched since":   {whole + "git switch -qc side", "Land\n0\n0\ngone"},
		"dropped since":    {whole + "git update-ref HEAD $TO; git reset -q --hard HEAD^", unlanded},
		"the user's lock":  {"touch .git/index.lock", unlanded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newQueueRig(t, "", fileSet{"a": "0\n", "b": "0\n", "gone": "gone\n"})
			change := r.changes(fileSet{"a": "1\n", "b": "1\n", "gone": deleted, "new/f": "new\n"})[0].Change
			to := r.Git("commit-tree", "-m", "Land", "-p", "main", change.Commit+"^{tree}")
			move := git.BranchMove{Branch: "main", From: change.Base, To: to, Reason: "test"}
			if err := r.queue.lander.record(move, []git.Holder{{Name: "."}}); err != nil {
				t.Fatal(err)
			}
			r.Sh(strings.ReplaceAll(c.left, "$TO", to))
			r.restart()
			r.expectSh("git log -1 --format=%s main; cat a b; ls gone new/f 2>/dev/null; git status -s; ls .git/coppice/queue/landings", c.want)
			if name == "the user's lock" {
				r.Sh("test -e .git/index.lock")
			}
		})
	}
}
