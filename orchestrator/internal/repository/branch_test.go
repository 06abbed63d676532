package repository

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/git"
	"coppice/internal/gittest"
	"coppice/worktree"
)

func TestOpenInLinkedWorktree(t *testing.T) {
	t.Parallel()
	user := gittest.New(t, yardFiles)
	user.Sh("git worktree add -q ../topic; ln -s topic/dir ../link")
	y := openYard(t, user.At(user.Dir+"/../link"))
	branch, err := y.repo.CurrentBranch(t.Context())
	y.ok(err)
	y.equal("place", fmt.Sprint(branch, " ", y.repo.Root(), " ", y.repo.CommonDir()), "topic "+filepath.Dir(user.Dir)+"/topic "+user.Dir+"/.git")
	paths, err := y.repo.TrackedPaths(t.Context(), "main")
	y.ok(err)
	y.equal("paths", strings.Join(paths, ","), ".gitignore,a,b,dir/c")
}

func TestDefaultBranch(t *testing.T) {
	t.Parallel()
	const remoteHead = "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/"
	for _, tc := range []struct{ name, script, want string }{
		{"main while on another", "git switch -qc topic", "main"},
		{"the remote's", "git branch stable; git update-ref refs/remotes/origin/stable HEAD; " + remoteHead + "stable", "stable"},
		{"remote HEAD dangles", "git branch old; " + remoteHead + "old", "main"},
		{"remote HEAD renamed here", "git update-ref refs/remotes/origin/master HEAD; " + remoteHead + "master", "main"},
		{"bare", "git switch -qc stable; git config core.bare true", "stable"},
		{"the only one", "git branch -m line; git branch coppice/run/task", "line"},
		{"cannot be told", "git branch -m one; git branch two", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			y.Sh(tc.script)
			branch, err := y.repo.DefaultBranch(t.Context())
			y.ok(err)
			y.equal("branch", branch, tc.want)
		})
	}
}

func TestBehind(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.equal("without upstream", fmt.Sprintln(y.repo.Behind(t.Context(), "main")), "0  <nil>\n")
	y.Sh("git clone -q . ../up; git -C ../up commit -q --allow-empty -m New; git remote add -f origin ../up; git branch -u origin/main")
	y.equal("behind", fmt.Sprintln(y.repo.Behind(t.Context(), "main")), "1 origin/main <nil>\n")
}

func TestBranchChangeRevertAndDiff(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Sh(`set -e; git tag topic; git switch -qc topic; printf '\0' >bin; git add .; git commit -qm First --author 'Ann <ann@example.com>'
		git mv a moved; git commit -qm Second; git switch -q main; echo user >b; git commit -qam User
		git config diff.noprefix true; git config color.ui always; git config diff.external false`)
	c, message, author, err := y.repo.BranchChange(t.Context(), "topic", "main")
	y.ok(err)
	y.equal("change", strings.Join([]string{c.Base, message, author}, "|"), y.Git("rev-parse", "main~")+"|First\n\nSecond|Ann <ann@example.com>")

	var patch strings.Builder
	y.ok(y.repo.Diff(t.Context(), c, &patch))
	y.Write("../patch", patch.String())
	y.Sh("git apply --index ../patch && git commit -qm 'Landed' -m Body")
	undo, subject, err := y.repo.Revert(t.Context(), "main")
	y.ok(err)
	y.equal("revert", subject+": "+y.Git("diff-tree", "--name-status", undo.Base, undo.Commit), "Landed: A\ta\nD\tbin\nD\tmoved")
}

func TestKeep(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	first, second, third := y.Commit("1", nil), y.Commit("2", nil), y.Commit("3", nil)
	keep := func(run, task, commit, previous string) string {
		t.Helper()
		branch, err := y.repo.Keep(t.Context(), run, task, commit, previous)
		y.ok(err)
		y.equal(branch, y.Git("rev-parse", "refs/heads/"+branch), commit)
		return branch
	}
	y.equal("new", keep("r", "docs", first, ""), "coppice/r/docs")
	y.equal("again", keep("r", "docs", first, ""), "coppice/r/docs")
	y.equal("replaced", keep("r", "docs", second, first), "coppice/r/docs")
	y.equal("moved by the user", keep("r", "docs", third, first), "coppice/r/docs.2")
	y.Git("switch", "-q", "coppice/r/docs.2")
	y.equal("checked out", keep("r", "docs", first, third), "coppice/r/docs.3")

	seen := map[string]bool{}
	for _, id := range []string{"a", "A", "a/b", "a-b", "", "..", "x.lock", "-", "@{u}", "\xff\x00\n", strings.Repeat("long", 100)} {
		branch := strings.ToLower(keep("r", id, first, ""))
		if seen[branch] || strings.Count(branch, "/") != 2 {
			t.Errorf("%q gave %s", id, branch)
		}
		seen[branch] = true
	}
	y.Git("branch", "coppice/s")
	y.equal("run's branch in the way", keep("s", "docs", first, ""), "coppice-s-docs")

	y = newYard(t)
	y.Git("branch", "coppice")
	y.equal("user's branch in the way", keep("r", "docs", y.Commit("1", nil), ""), "coppice-r-docs")
}

func TestCreateAndDeleteBranch(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	old, tip := y.Commit("1", nil), y.Commit("2", nil)
	for _, branch := range []string{"stays", "goes", "goes"} {
		y.ok(y.repo.createBranch(t.Context(), branch, old))
	}
	if err := y.repo.createBranch(t.Context(), "stays", tip); err == nil {
		t.Error("an existing branch was moved")
	}
	for branch, expected := range map[string]string{"stays": tip, "goes": old, "gone": old, "main": tip} {
		y.ok(y.repo.DeleteBranch(t.Context(), branch, expected))
	}
	y.equal("branches", fmt.Sprint(y.repo.Branches(t.Context())), "[main stays] <nil>")

	y.Write(".git/refs/heads/locked.lock", "")
	if err := y.repo.createBranch(t.Context(), "locked", tip); err == nil || !strings.Contains(err.Error(), "locked.lock is locked; if no git") {
		t.Errorf("with a stale lock: %v", err)
	}
}

func TestBundleFromShallowClone(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, yardFiles)
	origin.Sh(`git commit -q --allow-empty -m Second; git clone -q --depth 1 "file://$PWD" ../shallow`)
	y := openYard(t, origin.At(origin.Dir+"/../shallow"))
	c := worktree.Change{Base: y.Git("rev-parse", "HEAD"), Commit: y.Commit("Work", fileSet{"new": ""})}
	y.ok(y.repo.createBranch(t.Context(), "work", c.Commit))
	for _, exclude := range []string{"", c.Base} {
		file := filepath.Join(t.TempDir(), "work.bundle")
		y.ok(y.repo.Bundle(t.Context(), file, []string{"work"}, exclude))
		y.equal("fetched", origin.Sh("git fetch -q '"+file+"' work && git rev-parse FETCH_HEAD"), c.Commit)
	}
}

func TestPushNeverForces(t *testing.T) {
	t.Parallel()
	r := newYard(t)
	r.Sh("git init -q --bare ../remote; git remote add origin ../remote; git commit -q --allow-empty -m Last; git branch topic")
	if err := r.repo.Push(t.Context(), "origin", "topic"); err != nil {
		t.Fatal(err)
	}
	r.Git("branch", "-f", "topic", "main^")
	if _, ok := errors.AsType[*git.RemoteError](r.repo.Push(t.Context(), "origin", "topic")); !ok {
		t.Error("a rewind was pushed")
	}
}
