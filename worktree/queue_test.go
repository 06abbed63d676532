package worktree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const noBadFiles = "! grep -rqs --exclude=.git bad ."

func TestQueueLandsABatchInOneGateRun(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			r := newQueueRig(t, "echo junk >junk; echo junk >>a", fileSet{"a": "1\n2\n3\n4\n5\n"}, "--object-format="+format)
			s := r.changes(fileSet{"b": "b"}, fileSet{"odd \xff\"\n\\*": "c"}, fileSet{"a": "one\n2\n3\n4\n5\n"}, fileSet{"a": "1\n2\n3\n4\nfive\n"})
			s[0].Author, s[3].Author = "Ann <ann@example.com>", "Bo <bo@example.com>"
			r.queue.Submit(s...)
			outcomes := r.expect(s, Landed)
			r.expectRuns(1)
			r.expectClean()
			r.expectSh("git rev-parse HEAD; cat a; git ls-files junk", outcomes[3].Commit+"\none\n2\n3\n4\nfive")
			r.expectSh("git log -4 --format='%an %cn %s %(trailers:key=Coppice-Change,valueonly,separator=)'",
				"Bo Test Make c3 c3\nTest Test Make c2 c2\nTest Test Make c1 c1\nAnn Test Make c0 c0")
			r.expectSh("git reflog -1 --format=%gs HEAD; git fsck --strict --no-dangling 2>&1", "coppice: land task-c0 and 3 more")
			r.until("the lane to end", func() bool {
				r.queue.mu.Lock()
				defer r.queue.mu.Unlock()
				return len(r.queue.lanes)+len(r.queue.entries) == 0
			})
			r.expectSh("git for-each-ref refs/coppice/queue refs/coppice/chain", "")
		})
	}
}

func TestQueueLandsManyUntestedWithNoSlot(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", nil)
	r.expect(r.submit(numberedFiles(256)...), Landed)
	r.expectSh("git rev-list --count HEAD", "257")
	r.expectClean()
	if r.count(GateStarted)+len(r.pool.Slots()) > 0 {
		t.Error("a gate slot was used")
	}
}

func TestQueueConflictsAndEmptyChanges(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, noBadFiles, fileSet{"a": "0\n"})
	s := r.submit(fileSet{"a": "bad\n"}, fileSet{"a": "1\n"}, fileSet{"a": "2\n"}, fileSet{"a": "1\n"},
		fileSet{"b": "b", "c": "bad"}, fileSet{"b": "b"})
	if o := r.expect(s, GateFailed, Landed, Conflicted, Empty, GateFailed, Landed)[2]; !slices.Equal(o.Paths, []string{"a"}) {
		t.Errorf("conflict: %+v", o)
	}
}

func TestQueueKeepsGatesApart(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "true", nil)
	s := r.changes(numberedFiles(3)...)
	s[1].Gate.Env = append(slices.Clone(r.gate.Env), "MODE=other")
	s[2].Gate.Env = append([]string{"PWD=/elsewhere", "SHLVL=3"}, r.gate.Env...)
	r.queue.Submit(s...)
	r.expect(s, Landed)
	r.expectRuns(2)
}

func TestQueueGivesUpOnlyTheChangeThatIsBroken(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", nil)
	s := r.changes(numberedFiles(5)...)
	s[1].Change.Commit = strings.Repeat("1", 40)
	s[4].Change.Base, s[4].MayHaveLanded = strings.Repeat("1", 40), true
	s[2].Target.Branch = "missing"
	r.queue.Submit(s...)
	r.expect(s, Landed, Broken, Broken, Landed, Broken)
}

func TestQueueLandsAChangeOnce(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", nil)
	s := r.submit(fileSet{"a": "a"})
	first := r.expect(s, Landed)[0]
	r.Git("revert", "--no-edit", "HEAD")
	s[0].MayHaveLanded = true
	if second := r.expect(r.again(s[0]), Landed)[0]; second.Commit != first.Commit {
		t.Errorf("landed again as %s", second.Commit)
	}
	r.expectSh("ls", "")
}

func TestWithdrawEndsTheGateAndSparesTheRest(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, pausingGate, nil)
	s := r.submit(fileSet{"a": "a"}, fileSet{"b": "b"})
	pid := r.awaitGate()
	if got := r.queue.Withdraw("c0", "unknown"); !slices.Equal(got, []string{"c0"}) {
		t.Fatalf("withdrew %v", got)
	}
	if syscall.Kill(pid, 0) == nil {
		t.Error("the gate still runs")
	}
	r.releaseGate()
	r.expect(s[1:], Landed)
	r.expectSh("ls", "b")
	if got := r.queue.Withdraw("c1"); got != nil {
		t.Errorf("withdrew %v after it landed", got)
	}
}

func TestWithdrawRacesWithLanding(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", nil)
	s := r.changes(numberedFiles(12)...)
	var kept []Submission
	for i, one := range s {
		r.queue.Submit(one)
		for range i {
			r.Git("version") // moves the moment of the withdrawal through the landing
		}
		if len(r.queue.Withdraw(one.ID)) == 0 {
			kept = append(kept, one)
		}
	}
	r.expect(kept, Landed)
	r.queue.Close()
	r.expectSh("git rev-list --count HEAD", strconv.Itoa(1+len(kept)))
	r.expectClean()
}

func TestCloseEndsTheGate(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, pausingGate, nil)
	r.submit(fileSet{"a": "a"})
	pid := r.awaitGate()
	r.queue.Close()
	if syscall.Kill(pid, 0) == nil || len(r.outcomes) > 0 {
		t.Errorf("the gate still runs, or there are outcomes: %v", r.outcomes)
	}
}

func BenchmarkQueue(b *testing.B) {
	for _, n := range []int{256, 10000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				r := newQueueRig(b, "", nil)
				s := r.changes(numberedFiles(n)...)
				b.StartTimer()
				r.queue.Submit(s...)
				r.expect(s, Landed)
			}
		})
	}
}

func TestRehearsalBlamesAndLandsNothing(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, `! test -e bad && ! { test -e rename && test -e call && echo undefined; }`, fileSet{"f": "f\n"})
	rehearse := func(sets ...fileSet) string {
		var changes []Change
		for _, s := range r.changes(sets...) {
			changes = append(changes, s.Change)
		}
		tip := r.Git("rev-parse", "main")
		got, err := r.queue.Rehearse(t.Context(), r.target, r.gate, changes)
		if err != nil {
			t.Fatal(err)
		}
		r.expectSh("git rev-parse main; git for-each-ref refs/coppice/queue", tip)
		text := fmt.Sprint(got.Conflicted)
		for _, failure := range got.Failures {
			text += fmt.Sprint(failure.Changes, strings.Contains(failure.Detail, "undefined"))
		}
		return text
	}
	got := rehearse(fileSet{"f": "a\n"}, fileSet{"f": "b\n"}, fileSet{"rename": "1"}, fileSet{"bad": "2"}, fileSet{"call": "3"})
	if want := "map[1:[f]][3] false[2 4] true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := rehearse(fileSet{"f": "a\n"}, fileSet{"call": "3"}); got != "map[]" {
		t.Errorf("a green set gave %s", got)
	}
	r.Commit("Break", fileSet{"bad": "2"})
	if got := rehearse(fileSet{"f": "a\n"}); got != "map[][] false" {
		t.Errorf("a red target gave %s", got)
	}
}
