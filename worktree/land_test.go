package worktree

import (
	"path/filepath"
	"slices"
	"testing"

	"coppice/internal/disk"
	"coppice/internal/gittest"
)

func TestLandingWhileTheUserWorks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		work, check, want string
		runs              int
	}{
		"commit":      {"echo u >u; git add u; git commit -qm Mine", "git log --format=%s", "Make c0\nMine\nLast\nStart", 2},
		"amend":       {"git mv last moved; git commit -q --amend -m Amended", "ls", "a\nb\nmoved\nnew", 2},
		"drop":        {"git reset -q --hard HEAD^", "git log --format=%s; ls", "Make c0\nStart\na\nb\nnew", 2},
		"switch":      {"git switch -qc side", "ls; git status -s; git show main:a", "a\nb\nlast\n1", 1},
		"stash":       {"echo u >b; git stash -q", "git stash pop -q; cat a b", "1\nu", 1},
		"gc":          {"git gc -q --prune=now", "git fsck --no-dangling; cat a", "1", 1},
		"maintenance": {"git maintenance run --task=loose-objects; git prune-packed", "git status -s; cat a", "1", 1},
		"touch":       {"touch -t 203001010000 a", "git status -s; cat a", "1", 1},
		"other work": {
			"echo s >b; git add b; echo u >>b; echo u >untracked; echo i >i; git add -N i; git rm -q last",
			"git status -s; git show :b; cat b", "MM b\n A i\nD  last\n?? untracked\ns\ns\nu", 1,
		},
		"the same edit staged": {"echo 1 >a; git add a", "git status -s; cat a", "1", 1},
		"another worktree": {
			"git switch -q --detach; git worktree add -q ../linked main", "cat a ../linked/a; git -C ../linked status -s", "0\n1", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newQueueRig(t, pausingGate, fileSet{"a": "0\n", "b": "0\n"})
			r.Commit("Last", fileSet{"last": "last\n"})
			s := r.submit(fileSet{"a": "1\n", "new": ""})
			r.awaitGate()
			r.Sh(c.work)
			r.releaseGate()
			r.expect(s, Landed)
			r.expectSh(c.check, c.want)
			r.expectRuns(c.runs)
		})
	}
}

func TestLandingWaitsForWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	const diverge = "git switch -qc side; git commit -q --allow-empty -m Side; echo s >b; git commit -qam B; git switch -q main; "
	for name, c := range map[string]struct{ work, says, clear string }{
		"unstaged":          {"echo u >a", `"a"`, "git checkout a"},
		"staged":            {"echo u >a; git add a", `"a"`, "git stash -q"},
		"deleted":           {"rm a", `"a"`, "git checkout a"},
		"to be deleted":     {"echo u >gone", `"gone"`, "git checkout gone"},
		"hidden edit":       {"git update-index --assume-unchanged a; echo u >a", `"a"`, "git update-index --no-assume-unchanged a; git checkout a"},
		"skipped edit":      {"git update-index --skip-worktree a; echo u >a", `"a"`, "git update-index --no-skip-worktree a; git checkout a"},
		"untracked":         {"mkdir new; echo u >new/f", `"new/f"`, "rm new/f"},
		"ignored":           {"echo u >x.env", `"x.env"`, "rm x.env"},
		"ignored in folder": {"echo u >dir/y.env", `"dir/y.env"`, "rm dir/y.env"},
		"file for folder":   {"echo u >new", `"new"`, "rm new"},
		"link for folder":   {"ln -s dir new", `"new"`, "rm new"},
		"staged for folder": {"echo u >new; git add new; rm new", `"new"`, "git rm -q --cached new"},
		"rebase":            {"GIT_SEQUENCE_EDITOR='echo break >>' git rebase -qi HEAD", "a rebase", "git rebase --continue"},
		"bisect":            {"git bisect start", "a bisection", "git bisect reset"},
		"merge":             {diverge + "git merge -q --no-ff --no-commit side", "a merge", "git merge --abort"},
		"unmerged":          {"echo s >b; git stash -q; echo t >b; git commit -qam B; ! git stash pop", `"b"`, "git checkout HEAD b"},
		"index lock":        {"touch .git/index.lock", "index.lock", "rm .git/index.lock"},
		"ref lock":          {"touch .git/refs/heads/main.lock", "main.lock", "rm .git/refs/heads/main.lock"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newQueueRig(t, "true", fileSet{"a": "0\n", "b": "0\n", "gone": "", "dir/f": "", ".gitignore": "*.env\n"})
			s := r.changes(fileSet{"a": "1\n", "gone": deleted, "new/f": "", "x.env": "", "dir/f": deleted, "dir": "file"})
			r.Sh(c.work)
			const state = "git rev-parse main; git ls-files -s; find . -name .git -prune -o -type f -exec cksum {} + | sort"
			before := r.Sh(state)
			r.queue.Submit(s...)
			r.expectProgress(Blocked, c.says)
			r.expectSh(state, before)
			r.Sh(c.clear)
			r.expect(s, Landed)
			r.expectProgress(Unblocked, "")
			r.expectClean()
			r.expectRuns(1)
		})
	}
}

func TestBlockedLandingHoldsUpNoOthersAndCanBeWithdrawn(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "true", fileSet{"a": "0\n"})
	r.Write("a", "mine\n")
	s := r.submit(fileSet{"a": "1\n"}, fileSet{"b": ""})
	r.expect(s[1:], Landed)
	r.expect(r.submit(fileSet{"c": ""}), Landed)
	r.expectRuns(3)
	if got := r.queue.Withdraw("c0"); !slices.Equal(got, []string{"c0"}) || r.count(Blocked) != 1 {
		t.Errorf("withdrew %v after %+v", got, r.progress)
	}
	r.expectSh("cat a; git show main:a", "mine\n0")
}

func TestLandingInOtherLayouts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ make, check, want string }{
		"bare":           {"git clone -q --bare . ../it", "git show main:in/a", "1"},
		"shallow":        {`git clone -q --depth 1 "file://$PWD" ../it`, "git status -s; cat in/a", "1"},
		"partial":        {`git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse "file://$PWD" ../it`, "git status -s; git show main:in/a", "1"},
		"sparse":         {"git clone -q . ../it; git -C ../it sparse-checkout set --sparse-index in", "git status -s; ls; cat in/a", "in\n1"},
		"separate":       {"git clone -q --separate-git-dir ../store . ../it", "git status -s; cat in/a", "1"},
		"linked":         {"git worktree add -q --detach ../it", "cat in/a ../repo/in/a; git -C ../repo status -s", "0\n1"},
		"copied":         {"git switch -q --detach; git worktree add -q ../theirs main; cp -R . ../it", "cat ../theirs/in/a; git show main:in/a", "0\n1"},
		"with a filter":  {"git clone -q . ../it; cd ../it; git config filter.f.smudge 'tr 1 X'; git config filter.f.clean 'tr X 1'; echo 'a filter=f' >.git/info/attributes", "git status -s; cat in/a", "X"},
		"with line ends": {"git clone -q -c core.autocrlf=true . ../it", "git status -s; tr '\r' R <in/a", "1R"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := newQueueRig(t, "", fileSet{"in/a": "0\n", "out/a": "0\n"})
			origin.Commit("Second", nil)
			origin.Sh(c.make)
			r := openQueueRig(t, origin.At(filepath.Join(origin.Dir, "../it")), "true")
			r.expect(r.submit(fileSet{"in/a": "1\n"}, fileSet{"out/a": "1\n", "out/b": ""}), Landed)
			r.expectSh(c.check, c.want)
		})
	}
}

func TestLandingMovesASubmodulePointerAndNotItsFiles(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", nil)
	r.Sh("git init -q sub; cd sub; for n in 1 2 3; do echo $n >f; git add f; git commit -qm $n; git tag v$n; done; git checkout -q v1")
	r.Commit("Add sub", nil)
	r.Write("sub/f", "mine")
	for _, tag := range []string{"v2", "v3"} {
		commit := r.Git("-C", "sub", "rev-parse", tag)
		r.expect(r.submit(fileSet{"sub": "submodule " + commit}), Landed)
		r.expectSh("git rev-parse :sub; cat sub/f", commit+"\nmine")
	}
}

func TestLandingOfLFSFiles(t *testing.T) {
	t.Parallel()
	gittest.Tools(t, "git-lfs")
	r := newQueueRig(t, "grep -q large big", nil)
	r.Sh("git lfs install --local; git lfs track big; git add .; git commit -qm LFS")
	r.expect(r.submit(fileSet{"big": r.Sh("echo large | git lfs clean") + "\n"}), Landed)
	r.expectSh("git status -s; cat big", "large")
}

func TestLandingThatFailsHalfWayIsTakenBack(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", fileSet{"a": "0\n", "z": "0\n"})
	r.Sh("git config filter.f.smudge 'grep 0'; git config filter.f.clean cat; git config filter.f.required true; echo 'z filter=f' >.git/info/attributes")
	r.expect(r.submit(fileSet{"a": "1\n", "b": "1\n", "z": "1\n"}), Broken)
	r.expectSh("git status -s; cat a z", "0\n0")
}

func TestLandingIsSignedOrWaits(t *testing.T) {
	t.Parallel()
	gittest.Tools(t, "ssh-keygen")
	r := newQueueRig(t, "true", nil)
	r.Sh("git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey ~/key")
	s := r.submit(numberedFiles(2)...)
	r.expectProgress(Blocked, "cannot be signed")
	r.Sh("ssh-keygen -q -t ed25519 -N '' -f ~/key")
	r.expectSh("git rev-parse main", r.expect(s, Landed)[1].Commit)
	r.expectSh("git log --format=raw | grep -c '^gpgsig'", "2")
	r.expectRuns(1)
}

func TestAPinDoesNotFailDuringALanding(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "", nil)
	r.Git("config", "filter.slow.smudge", "touch "+r.side+"/writing; sleep 1; cat") // longer than git waits for a lock by itself
	r.Write(".git/info/attributes", "a filter=slow\n")
	s := r.submit(fileSet{"a": "a"})
	r.until("the landing", func() bool { return disk.Exists(r.side + "/writing") })
	if err := r.repo.Pin(t.Context(), "run/1", s[0].Change.Commit); err != nil {
		t.Error(err)
	}
	r.expect(s, Landed)
}
