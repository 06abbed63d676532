package worktree

import (
	"fmt"
	"strings"
	"testing"

	"coppice/internal/disk"
)

// steppedGate says which files it has, waits to be let go, and fails on a file named bad.
const steppedGate = `name=$(echo * | tr -d ' '); echo "$name" >>"$SIDE/runs"; touch "$SIDE/at-$name"
	until [ -e "$SIDE/go-$name" ] || [ -e "$SIDE/go" ]; do sleep 0.05; done; [ ! -e bad ]`

func newSteppedRig(t *testing.T, parallel int) *queueRig {
	r := newQueueRig(t, steppedGate, fileSet{"0": ""})
	r.gate.Parallel = parallel
	return r
}

// submitAndAwait queues a change, and waits for a gate that sees the files of tree.
func (r *queueRig) submitAndAwait(file, tree string) []Submission {
	s := r.submit(fileSet{file: file})
	r.until("the gate on "+tree, func() bool { return disk.Exists(r.side + "/at-" + tree) })
	return s
}

func (r *queueRig) expectGates(want string) {
	r.t.Helper()
	if got := strings.Join(strings.Fields(r.At(r.side).Read("runs")), " "); got != want {
		r.t.Errorf("the gate saw %q, want %q", got, want)
	}
}

func (r *queueRig) awaitStacked(file string) (top string) {
	r.until(file+" stacked", func() bool {
		top = r.Git("for-each-ref", "--format=%(objectname)", pinPrefix+stackPins+"*"+aheadSuffix)
		return top != "" && r.Git("ls-tree", top, file) != ""
	})
	return top
}

func TestNextBatchIsStackedWhileTheGateRuns(t *testing.T) {
	t.Parallel()
	r := newSteppedRig(t, 1)
	first := r.submitAndAwait("a", "0a")
	rest := r.submit(fileSet{"b": ""}, fileSet{"a": "clash"}, fileSet{"c": ""})
	top := r.awaitStacked("c")
	r.expectGates("0a")
	r.releaseGate()
	r.expect(append(first, rest...), Landed, Landed, Conflicted, Landed)
	r.expectSh("git rev-parse main", top)
	r.expectGates("0a 0abc")
}

func TestStacksAreTestedAhead(t *testing.T) {
	t.Parallel()
	r := newSteppedRig(t, 3)
	a, b, c := r.submitAndAwait("a", "0a"), r.submitAndAwait("b", "0ab"), r.submitAndAwait("c", "0abc")
	d := r.submit(fileSet{"d": ""})
	r.awaitStacked("d")
	r.At(r.side).Write("go-0abc", "")
	r.expectProgress(GateGreen, "")
	r.expectGates("0a 0ab 0abc")
	r.expectSh("git ls-tree --name-only main", "0")
	r.releaseGate()
	for _, s := range [][]Submission{a, b, c, d} {
		r.expect(s, Landed)
	}
	r.expectGates("0a 0ab 0abc 0abcd")
	r.expectClean()
}

func TestVerdictsAheadHoldOnlyForTheirOwnTree(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, first, second string
		meanwhile           func(r *queueRig, first []Submission)
		verdicts            [2]Verdict
		tree                string
	}{
		{name: "the first is red", first: "bad", second: "c", verdicts: [2]Verdict{GateFailed, Landed}, tree: "0c"},
		{name: "the second is red", first: "a", second: "bad", verdicts: [2]Verdict{Landed, GateFailed}, tree: "0a"},
		{name: "the user commits", first: "a", second: "b", verdicts: [2]Verdict{Landed, Landed}, tree: "0abu",
			meanwhile: func(r *queueRig, _ []Submission) { r.Commit("User", fileSet{"u": ""}) }},
		{name: "the first is withdrawn", first: "a", second: "b", verdicts: [2]Verdict{0, Landed}, tree: "0b",
			meanwhile: func(r *queueRig, first []Submission) { r.queue.Withdraw(first[0].ID) }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			r := newSteppedRig(t, 2)
			both := [][]Submission{r.submitAndAwait(tc.first, "0"+tc.first), r.submitAndAwait(tc.second, "0"+tc.first+tc.second)}
			if tc.meanwhile != nil {
				tc.meanwhile(r, both[0])
			}
			r.releaseGate()
			for i, verdict := range tc.verdicts {
				if verdict != 0 {
					r.expect(both[i], verdict)
				}
			}
			r.expectSh(fmt.Sprintf(`echo * | tr -d ' '; grep -qx %s %s/runs`, tc.tree, r.side), tc.tree)
		})
	}
}
