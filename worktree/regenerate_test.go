package worktree

import (
	"fmt"
	"strings"
	"testing"
)

func TestTwentyDependenciesAllLand(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "cat app/deps/* | cmp - app/lock", fileSet{"app/deps/00": "00\n", "app/lock": "00\n"})
	r.gate.Regenerate = []Regenerate{{Paths: []string{"lock"}, Run: "cat app/deps/* >app/lock; echo junk >junk"}}
	var sets []fileSet
	for i := 1; i <= 20; i++ {
		name := fmt.Sprintf("%02d", i)
		sets = append(sets, fileSet{"app/deps/" + name: name + "\n", "app/lock": "00\n" + name + "\n"})
	}
	r.expect(r.submit(sets...), Landed)
	r.expectRuns(1)
	r.expectSh("ls; git status -s; wc -l <app/lock | tr -d ' '", "app\n21")
}

func TestRegenerate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pattern, run string
		verdict      Verdict
		want         string // the file, or the detail
	}{
		"reads markers":      {"*.lock", "grep '^<<<' x.lock && echo merged >x.lock", Landed, "merged"},
		"needs both sides":   {"/x.lock", "! grep '^[<|]' x.lock", Landed, "1\n2"},
		"needs one side":     {"**/x.*", "! grep 2 x.lock && echo rebuilt >>x.lock", Landed, "1\nrebuilt"},
		"picks a side":       {"*.lock", "! grep 2 x.lock", Conflicted, "did not rebuild"},
		"fails":              {"*.lock", "echo no network; false", Conflicted, "no network"},
		"does nothing":       {"*.lock", "true", Conflicted, "left conflict markers"},
		"covers other paths": {"sub/*.lock", "echo merged >x.lock", Conflicted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newQueueRig(t, "", fileSet{"x.lock": "0\n"})
			r.Git("config", "merge.conflictStyle", "diff3")
			r.gate.Regenerate = []Regenerate{{Paths: []string{c.pattern}, Run: c.run}}
			o := r.expect(r.submit(fileSet{"x.lock": "1\n"}, fileSet{"x.lock": "2\n"}), Landed, c.verdict)[1]
			if c.verdict == Landed {
				r.expectSh("cat x.lock", c.want)
			} else if !strings.Contains(o.Detail, c.want) {
				t.Errorf("detail: %q", o.Detail)
			}
		})
	}
}
