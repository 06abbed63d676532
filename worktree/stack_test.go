package worktree

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTrailersCannotBeForged(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", nil)
	s := r.changes(numberedFiles(3)...)
	s[0].Task = "x\nCoppice-Change: forged\xff"
	s[1].Message = "Fix: it\n\nWhy.\n\nSigned-off-by: A <a@b>\ncoppice-change: forged\n"
	s[2].Message = "\n"
	r.queue.Submit(s...)
	r.expect(s, Landed)
	r.expectSh("git log -3 --reverse --format='%s|%(trailers:separator=|)'", strings.Join([]string{
		`Make c0|Coppice-Run: run|Coppice-Task: "x\nCoppice-Change: forged\xff"|Coppice-Change: c0`,
		`Fix: it|Signed-off-by: A <a@b>|Coppice-Run: run|Coppice-Task: task-c1|Coppice-Change: c1`,
		`Land task-c2|Coppice-Run: run|Coppice-Task: task-c2|Coppice-Change: c2`,
	}, "\n"))
}

func TestStackingUsesMergeDriversAndNeedsNoIdentity(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", fileSet{".gitattributes": "log merge=append\n", "log": "0\n"})
	r.Sh(`git config merge.append.driver 'tail -n 1 %B >>%A'; git config user.useConfigOnly true; rm ~/.gitconfig`)
	r.expect(r.submit(fileSet{"a": "a"}, fileSet{"log": "0\n1\n"}, fileSet{"log": "0\n2\n"}), Landed)
	r.expectSh("cat log; git log -3 --format=%an", "0\n1\n2\nCoppice\nCoppice\nCoppice")
}

// The short cut for disjoint changes must make what merge-tree would.
func TestChainAgreesWithMerge(t *testing.T) {
	t.Parallel()
	start := fileSet{"a/1": "one\n", "a/2": "two\n", "b/1": "three\n", "c": "four\n", "e/f/1": "five\n"}
	moves := []fileSet{
		{"a/1": deleted, "a/2": deleted, "z/1": "one\n", "z/2": "two\n"}, {"a/3": "new\n"}, {"a/1": "edit\n"},
		{"b/1": deleted, "b": "file\n"}, {"b/2": "new\n"}, {"c": deleted, "c/1": "folder\n"}, {"c": "edit\n"},
		{"e/f/1": deleted, "y/f/1": "five\n"}, {"e/f/g/2": "deep\n"}, {"n": "n\n"}, {"n/1": "n\n"}, {"m": "m\n"}, {"k/1": "k\n"},
	}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := newQueueRig(t, "", start)
			s := r.changes(moves...)
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
			r.queue.Submit(s...)
			r.until("all outcomes", func() bool { return len(r.outcomes) == len(s) })
			for _, one := range s {
				landed := r.outcomes[one.ID].Commit
				if landed == "" {
					continue
				}
				merged, err := r.repo.git().Merge(t.Context(), one.Change.Base, r.Git("rev-parse", landed+"^"), one.Change.Commit)
				if err != nil || len(merged.Conflicts) > 0 || merged.Tree != r.Git("rev-parse", landed+"^{tree}") {
					t.Errorf("%s landed, but merges as %+v, %v", one.ID, merged, err)
				}
			}
			r.expectClean()
		})
	}
}
