package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"coppice/internal/disk"
	"coppice/worktree/internal/cow"
)

func needCopyOnWrite(t *testing.T) {
	t.Helper()
	if testStrategy() == Reuse {
		t.Skip("the contracts of overlay and clone run this")
	}
}

func TestSharedSetup(t *testing.T) {
	t.Parallel()
	needCopyOnWrite(t)
	for name, tc := range map[string]struct{ command, runs string }{
		"ignored output":    {"mkdir deps.cache; echo lib >deps.cache/lib", "x"},
		"edits":             {"echo setup >b; touch made", "x"},
		"names its folder":  {"mkdir deps.cache; pwd >deps.cache/home", "xxxx"},
		"links to its own":  {`ln -s "$PWD/a" link.cache`, "xxxx"},
		"differs by slot":   {"echo $COPPICE_PORT_BASE >port.cache", "xxxx"},
		"leaves nothing in": {"true", "xxxx"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			y.setup = Setup{Command: `printf x >>"$HOME/runs"; ` + tc.command, Inputs: []string{"c"}}
			slots := make([]*Slot, 3)
			var group sync.WaitGroup
			for i := range slots {
				group.Go(func() {
					var err error
					if slots[i], err = y.pool.Acquire(t.Context(), y.lease()); err != nil {
						t.Error(err)
					}
				})
			}
			if group.Wait(); t.Failed() {
				return
			}
			const state = "git status --short; find * | sort; cat b"
			want := y.in(slots[0], state)
			y.in(slots[0], "rm -rf *.cache made; echo task >b")
			y.Commit("Other", fileSet{"a": "other\n"})
			for _, s := range append(slots[1:], y.task("true")) {
				y.equal("files", y.in(s, state+"; touch new"), want)
				defer func() { y.equal("change", y.edits(y.release(s)), "A new") }()
			}
			y.equal("runs", y.Read("../home/runs"), tc.runs)
			y.Commit("Input", fileSet{"dir/c": "input\n"})
			y.task("true")
			y.equal("runs after an input changed", y.Read("../home/runs"), tc.runs+"x")
		})
	}
}

func TestSharedSetupWaitsForAFileToBeClosed(t *testing.T) {
	t.Parallel()
	if testStrategy() != Overlay {
		t.Skip("the contract of overlay runs this")
	}
	y := newYard(t)
	s := y.task("true")
	held, err := os.Open(s.Dir())
	y.ok(err)
	time.AfterFunc(20*time.Millisecond, func() { _ = held.Close() })
	y.ok(cow.Unmount(s.Dir()))
}

func TestSharedSetupInsideASubmodule(t *testing.T) {
	t.Parallel()
	needCopyOnWrite(t)
	y := newSubmoduleYard(t)
	y.Write("../home/.config/git/ignore", "built\n")
	y.setup.Command = `printf x >>"$HOME/runs"; touch deps.cache lib/built`
	first, second := y.task("true"), y.task("git -C lib checkout -q origin/main")
	y.equal("the second", y.in(second, `ls lib/built; cat lib/f "$HOME/runs"`), "lib/built\nnewer\nx")
	y.equal("the first's change", y.edits(y.release(first)), "")
}

func TestSharedSetupAfterAnInputChanged(t *testing.T) {
	t.Parallel()
	needCopyOnWrite(t)
	y := newYard(t)
	y.setup = Setup{Command: `printf x >>"$HOME/runs"; cat a >deps.cache`, Inputs: []string{"a"}}
	for _, s := range []*Slot{y.task("touch built.cache"), y.task("true"), y.task("true"), y.task("true")} {
		y.release(s)
	}
	y.Commit("Input", fileSet{"a": "input\n"})
	for _, want := range []string{"deps.cache", "deps.cache", "deps.cache", "built.cache deps.cache"} {
		y.equal("files", y.in(y.task("true"), "cat deps.cache; echo *.cache"), "input\n"+want)
	}
	y.equal("runs: the first, one for three slots, and one beside a cache", y.Read("../home/runs"), "xxx")
}

func TestSharedCheckoutFollowsTheTip(t *testing.T) {
	t.Parallel()
	needCopyOnWrite(t)
	y := newYard(t)
	y.Sh("mkdir many; cd many; seq 300 | xargs touch; git add .; git commit -qm Many")
	var slots []*Slot
	for round := range maxLayers + 2 {
		y.Sh(fmt.Sprintf("cd many; for f in $(seq 70); do echo %d >$f; done; git rm -q 29%[1]d; git commit -qam Round", round))
		slots = append(slots, y.task("true"))
		if own := sizeOf(slots[round].Dir()); testStrategy() == Overlay && disk.Exists(slots[round].site.record(upperFolder+"/many")) {
			t.Errorf("slot %d holds %d bytes of its own", round, own)
		}
	}
	for round, s := range slots {
		y.equal("files", y.in(s, "git status --short; cat many/70; ls many | wc -l | tr -d ' '"), fmt.Sprint(round, "\n", 299-round))
		y.release(s)
	}
	y.ok(y.pool.Close())
	y = openYard(t, y.Repo, y.pool.dir)
	for _, s := range []*Slot{y.task("true"), y.task("true")} {
		y.equal("after a restart", y.in(s, "git status --short; cat many/70"), fmt.Sprint(maxLayers+1))
		y.release(s)
	}
	_, err := y.pool.Trim(t.Context(), false)
	left, _ := filepath.Glob(y.pool.images.dir + "/*")
	if err != nil || len(left) > 0 {
		t.Errorf("trim: %v, and left %q", err, left)
	}
}

func TestADriftedOverlayIsMadeAnewUnlessItHasCaches(t *testing.T) {
	t.Parallel()
	if testStrategy() != Overlay {
		t.Skip("the contract of overlay runs this")
	}
	for script, wantOwn := range map[string]bool{"true": false, "mkdir deps.cache; touch deps.cache/lib": true} {
		y := newYard(t)
		y.release(y.task(script))
		y.Sh(fmt.Sprintf("mkdir many; cd many; seq %d | xargs touch; git add .; git commit -qm Many", maxOwnFilesIfBare+1))
		s := y.task("test -f many/1")
		if own := disk.Exists(s.site.record(upperFolder + "/many")); own != wantOwn || disk.Exists(s.Dir()+"/deps.cache") != wantOwn {
			t.Errorf("after %q it holds the landed files itself: %v", script, own)
		}
		y.in(s, "touch latest.cache")
		y.release(s)
		y.release(y.task("test -f latest.cache"))
	}
}

func TestSlotSeesAFolderInPlaceOfAFile(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{"true": "D a", "touch a/x.cache": "D a", "touch a/new": "D a,A a/new"} {
		y := newYard(t)
		y.equal(script, y.edits(y.release(y.task("rm a; mkdir a; "+script))), want)
		y.equal("the next use", y.in(y.task("true"), "git status --short; cat a"), "a")
	}
}

// Without root a slot has no files as seen from outside, and to delete its folder there takes the mount away.
func TestSlotThatLostItsMountKeepsItsWork(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task("echo work >a; touch new")
	y.ok(cow.Detach(s.Dir()))
	y.equal("change", y.edits(y.release(s)), "M a,A new")
}

func TestSharedCheckoutAfterAPowerCut(t *testing.T) {
	t.Parallel()
	needCopyOnWrite(t)
	y := newYard(t)
	s := y.task("true")
	y.ok(y.pool.Close())
	y.ok(os.Truncate(s.site.image.files()+"/a", 0))
	y = openYard(t, y.Repo, y.pool.dir)
	y.equal("a new slot", y.in(y.task("true"), "cat a"), "a")
}

// After a restart of the machine, or of a daemon without root, nothing is mounted.
func TestRecoverWithoutMounts(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.task("echo one >a; rm b; mv dir moved; mkdir dir; touch dir/new")
	y.ok(y.pool.Close())
	after := openYard(t, y.Repo, y.pool.dir)
	y.ok(errors.Join(after.pool.Recover(t.Context())...))
	pins, err := after.repo.Pins(t.Context(), "run")
	y.ok(err)
	y.equal("recovered", y.edits(pins["run/1"]), "M a,D b,D dir/c,A dir/new,A moved/c")
}

// make builds again only what is older than its source.
func TestSlotFilesThatChangeGetNewTimes(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.release(y.task("echo task >a; cp a built.cache; touch -d '1 hour ago' built.cache 2>/dev/null || :"))
	s := y.task("true")
	y.release(s)
	since := time.Now().Add(-clockTick)
	y.Commit("User", fileSet{"b": "user\n"})
	s = y.task("true")
	if info, err := os.Stat(s.Dir() + "/b"); err != nil || info.ModTime().Before(since) {
		t.Errorf("b: %v, %v", info, err)
	}
	y.equal("newer than what was built", y.in(s, "find a -newer built.cache"), "a")
}

func TestSnapshotOfUnchangedFilesOnlyLooksForItsCommit(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	lease, calls := y.spiedLease()
	s, err := y.pool.Acquire(t.Context(), lease)
	y.ok(err)
	y.in(s, "echo x >a; rm b")
	for !disk.StampOf(s.Dir() + "/a").Before(time.Now().Add(-clockTick)) {
		<-time.After(time.Millisecond)
	}
	first, err := s.Snapshot(t.Context(), "")
	y.ok(err)
	calls()
	second, err := s.Snapshot(t.Context(), "")
	y.ok(err)
	y.equal("the second", fmt.Sprint(second, calls()), fmt.Sprint(first, []string{"rev-parse"}))
	y.in(s, "echo y >a")
	third, err := s.Snapshot(t.Context(), "")
	y.ok(err)
	y.equal("the third", y.Git("show", third.Commit+":a"), "y")
	y.Git("gc", "-q", "--prune=now")
	pinned, err := s.Snapshot(t.Context(), "run/snapshot")
	y.ok(err)
	y.equal("after git gc", y.Git("show", pinned.Commit+":a"), "y")
}

func TestSparseSlotFollowsTheRulesThatItLeftOut(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Commit("Rules", fileSet{"out/.gitattributes": "* text\n", "out/.gitignore": "*.log\n!*.cache\n"})
	for _, dir := range []string{"out", "out/below"} {
		lease := y.lease()
		lease.Paths = []string{"dir"}
		s, err := y.pool.Acquire(t.Context(), lease)
		y.ok(err)
		y.in(s, "mkdir -p "+dir+"; cd "+dir+`; printf 'x\r\n' >kept.cache; touch x.log`)
		c := y.release(s)
		y.equal("change", y.edits(c), "A "+dir+"/kept.cache")
		y.equal("size", y.Git("cat-file", "-s", c.Commit+":"+dir+"/kept.cache"), "2")
	}
}

func TestSparseSlot(t *testing.T) {
	t.Parallel()
	const files = "git status --short; find * -type f | sort | xargs"
	for name, tc := range map[string]struct{ script, want string }{
		"inside":         {"echo x >s/one/f; rm a; touch s/one/new", "D a,M s/one/f,A s/one/new"},
		"parent removed": {"rm -r s", "D s/one/f,D s/top"},
		"outside":        {"mkdir dir s/two; echo x >dir/c; touch s/two/new", "M dir/c,A s/two/new"},
		"committed":      {"echo x >s/one/f; git add -A; git commit -qm One; rm s/top", "M s/one/f,D s/top"},
		"index lost":     {`rm "$(git rev-parse --git-path index)"; echo x >a`, "M a"},
		"marks lost":     {"git read-tree HEAD; rm a", "D a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			y.Commit("Services", fileSet{"s/one/f": "", "s/two/f": "", "s/top": "", "s/[o]ne/f": ""})
			acquire := func(paths ...string) *Slot {
				lease := y.lease()
				lease.Paths = paths
				s, err := y.pool.Acquire(t.Context(), lease)
				y.ok(err)
				return s
			}
			s := acquire("./s/one/", "s/one/below")
			y.equal("files", y.in(s, files+"; "+tc.script), "a b s/one/f s/top")
			c := y.release(s)
			y.equal("change", y.edits(c), tc.want)

			s = acquire("s/one")
			y.equal("next use", y.in(s, files), "a b s/one/f s/top")
			_, err := s.Apply(t.Context(), c)
			y.ok(errors.Join(err, s.Scratch(t.Context(), func() error { return nil })))
			if disk.Exists(s.Dir() + "/s/two/f") {
				t.Error("a file outside the paths appeared")
			}
			y.equal("applied", y.edits(y.release(s)), tc.want)
			y.equal("other paths", y.in(acquire("s/[o]ne", "dir"), files), "a b dir/c s/[o]ne/f s/top")
			if slices.Contains(strings.Fields(y.Git("config", "--list", "--name-only")), "extensions.worktreeconfig") {
				t.Error("the repository's settings changed")
			}
		})
	}
}
