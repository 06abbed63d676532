package worktree

import (
	"path/filepath"
	"strings"
	"testing"
)

const colleaguePushes = "cd ../colleague; echo c >c; git add c; git commit -qm Colleague; git push -q"

func newRemoteRig(t *testing.T, gate string) *queueRig {
	r := newQueueRig(t, gate, fileSet{"a": "0\n"})
	r.Commit("Last", fileSet{"last": ""})
	r.Sh("git clone -q --bare . ../remote; git remote add origin ../remote; git clone -q ../remote ../colleague")
	r.target.Remote = "origin"
	return r
}

func TestRemoteLanding(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile, remote, local string
		runs                     int
	}{
		"quiet":            {"", "Make c0\nLast\nStart", "Make c0", 1},
		"colleague pushed": {colleaguePushes, "Make c0\nColleague\nLast\nStart", "Make c0", 2},
		"remote rewound":   {"git -C ../remote update-ref refs/heads/main main^", "Make c0\nStart", "Last", 2},
		"local commits":    {"git commit -q --allow-empty -m Mine", "Make c0\nLast\nStart", "Mine", 1},
		"local edits":      {"echo u >a", "Make c0\nLast\nStart", "Last", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRemoteRig(t, pausingGate)
			s := r.submit(fileSet{"a": "1\n"})
			r.awaitGate()
			r.Sh(c.meanwhile)
			r.releaseGate()
			landed := r.expect(s, Landed)[0].Commit
			r.expectSh("git -C ../remote log --format=%s", c.remote)
			r.expectSh("git log -1 --format=%s; git rev-parse origin/main", c.local+"\n"+landed)
			r.expectRuns(c.runs)
			if c.local == "Make c0" {
				r.expectClean()
			} else {
				r.expectProgress(Note, "left as it is")
			}
		})
	}
}

func TestRemoteMovesDuringThePush(t *testing.T) {
	t.Parallel()
	r := newRemoteRig(t, "true")
	r.Write(".git/hooks/pre-push", "#!/bin/sh\nrm \"$0\"\n"+colleaguePushes)
	r.expect(r.submit(fileSet{"a": "1\n"}), Landed)
	r.expectSh("git -C ../remote log -2 --format=%s", "Make c0\nColleague")
	r.expectRuns(2)
}

func TestRemoteAnswerIsLost(t *testing.T) {
	t.Parallel()
	r := newRemoteRig(t, "")
	r.Git("config", "remote.origin.receivepack", `f() { git receive-pack "$1"; exit 1; }; f`)
	r.expect(r.submit(fileSet{"a": "1\n"}), Landed)
	r.expectSh("git -C ../remote rev-list --count main; cat a", "3\n1")
}

func TestRemoteRefuses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ hook, script, says, advises string }{
		"protected":   {"../remote/hooks/pre-receive", "", "not today", "land: pr"},
		"own hook":    {".git/hooks/pre-push", "", "not today", "mend"},
		"unreachable": {"", "mv ../remote ../away", "does not appear", "ls-remote"},
		"no branch":   {"", "git -C ../remote branch -m main other", "not found", "push the branch"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRemoteRig(t, "")
			if r.Sh(c.script); c.hook != "" {
				r.Write(c.hook, "#!/bin/sh\necho not today\nexit 1\n")
			}
			o := r.expect(r.submit(fileSet{"a": "1\n"}), RemoteRefused)[0]
			if !strings.Contains(o.Detail, c.says) || !strings.Contains(o.Detail, c.advises) {
				t.Errorf("detail: %s", o.Detail)
			}
			r.expectSh("git log -1 --format=%s", "Last")
		})
	}
}

func TestRemoteByURLAndAfterACrash(t *testing.T) {
	t.Parallel()
	r := newRemoteRig(t, "")
	r.target.Remote = "file://" + filepath.Join(r.Dir, "../remote")
	s := r.submit(fileSet{"a": "1\n"})
	landed := r.expect(s, Landed)[0].Commit
	if tip, err := r.repo.Tip(t.Context(), r.target); tip != landed {
		t.Errorf("tip %s, %v", tip, err)
	}
	s[0].Target.Remote, s[0].MayHaveLanded = "origin", true // whose tip was never fetched
	if again := r.expect(r.again(s[0]), Landed)[0].Commit; again != landed {
		t.Errorf("landed again as %s", again)
	}
}
