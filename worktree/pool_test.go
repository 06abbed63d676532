package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"coppice/internal/disk"
	"coppice/internal/gittest"
	"coppice/internal/proc"
)

// yard is a user's repository with a pool.
type yard struct {
	*gittest.Repo
	t     testing.TB
	repo  *Repo
	pool  *Pool
	setup Setup
	pins  atomic.Int64
}

var yardFiles = map[string]string{"a": "a\n", "b": "b\n", "dir/c": "c\n", ".gitignore": "*.cache\n"}

func newYard(t *testing.T) *yard {
	t.Helper()
	return openYard(t, gittest.New(t, yardFiles), t.TempDir())
}

func openYard(t testing.TB, user *gittest.Repo, poolDir string) *yard {
	t.Helper()
	y := &yard{Repo: user, t: t}
	var err error
	y.repo, err = Open(t.Context(), user.Dir, user.Env)
	y.ok(err)
	y.pool, err = NewPool(y.repo, poolDir, "")
	y.ok(err)
	y.pool.space = func(string) (uint64, uint64, error) { return 1, 1, nil }
	t.Cleanup(func() {
		y.repo.Close()
		y.ok(y.pool.Close())
		for _, s := range y.pool.sites {
			_ = errors.Join(disk.Remove(s.dir), s.removeTemps())
		}
	})
	return y
}

func (y *yard) ok(err error) {
	y.t.Helper()
	if err != nil {
		y.t.Fatal(err)
	}
}

func (y *yard) equal(what, got, want string) {
	y.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		y.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (y *yard) lease() Lease {
	return Lease{Pin: fmt.Sprint("run/", y.pins.Add(1)), Commit: "main", Subject: "Subject", Env: y.Env, Setup: y.setup, Strategy: testStrategy()}
}

// task acquires a slot and runs a script in it.
func (y *yard) task(script string) *Slot {
	y.t.Helper()
	s, err := y.pool.Acquire(y.t.Context(), y.lease())
	y.ok(err)
	y.in(s, script)
	return s
}

func (y *yard) in(s *Slot, script string) string {
	y.t.Helper()
	output := proc.NewOutput(1 << 16)
	if err := proc.Run(y.t.Context(), s, proc.Command{Args: proc.Shell("set -e; " + script), Stdout: output, Stderr: output}); err != nil {
		y.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(output.String())
}

func (y *yard) release(s *Slot) Change {
	y.t.Helper()
	c, err := s.Release(y.t.Context())
	y.ok(err)
	return c
}

// edits describes a change as git sees it, such as "M a,A new".
func (y *yard) edits(c Change) string {
	y.t.Helper()
	if c.IsZero() {
		return ""
	}
	y.equal("parents", y.Git("log", "-1", "--format=%P", c.Commit), c.Base)
	out := y.Git("diff-tree", "-r", "--name-status", "--no-renames", "--ignore-submodules=none", c.Base, c.Commit)
	return strings.NewReplacer("\t", " ", "\n", ",").Replace(out)
}

func TestSlotsAreReusedAndKeepOnlyIgnoredFiles(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	cold, warm := y.task("true"), y.task(`touch x.cache new "$TMPDIR/junk"`)
	y.release(cold)
	y.release(warm)
	tip := y.Commit("More", map[string]string{"more": ""})
	next := y.task("true")
	y.equal("folder", next.Dir(), warm.Dir())
	y.equal("base", next.Base(), tip)
	y.equal("files", y.in(next, `echo * $(ls -A "$TMPDIR")`), "a b dir more x.cache")
	if _, err := warm.Start(t.Context(), proc.Command{Args: proc.Shell("true")}); !errors.Is(err, errReleased) {
		t.Errorf("start in a released slot: %v", err)
	}
	y.release(next)

	gate, err := y.pool.acquireGate(t.Context(), Lease{Commit: tip, Env: y.Env, Strategy: testStrategy()})
	y.ok(err)
	y.equal("gate's files", y.in(gate, "echo *; echo gate >a; touch out"), "a b dir more")
	y.ok(gate.Discard(t.Context()))
	gate, err = y.pool.acquireGate(t.Context(), Lease{Commit: tip, Env: y.Env, Strategy: testStrategy()})
	y.ok(err)
	y.equal("gate's files again", y.in(gate, "echo *; cat a"), "a b dir more\na")
	y.equal("pins", y.Git("for-each-ref", "--format=%(refname)", "refs/coppice"), "refs/coppice/run/2")
}

func TestDozensOfSlotsAtOnce(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	slots := make([]*Slot, 24)
	var group sync.WaitGroup
	for i := range slots {
		group.Go(func() {
			var err error
			if slots[i], err = y.pool.Acquire(t.Context(), y.lease()); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if t.Failed() {
		return
	}
	seen := map[string]bool{}
	for _, s := range slots {
		for value := range strings.FieldsSeq(y.in(s, `echo $PWD $TMPDIR $COPPICE_SLOT $COPPICE_PORT_BASE; cp a b`)) {
			if seen[value] {
				t.Errorf("two slots have %s", value)
			}
			seen[value] = true
		}
		group.Go(func() {
			if c, err := s.Release(t.Context()); err != nil || c.IsZero() {
				t.Errorf("release: %v, %v", c, err)
			}
		})
	}
	group.Wait()
	y.Git("worktree", "prune")
	y.equal("worktrees", strconv.Itoa(strings.Count(y.Git("worktree", "list", "--porcelain"), "\nlocked")), "24")
}

func TestProcessesEndBeforePinning(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task(`(trap 'echo last >words; exit' TERM; touch ready; while :; do sleep 1 & wait; done) >/dev/null 2>&1 &
		echo $! >pid.cache; until rm ready 2>/dev/null; do :; done`)
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	c, err := s.Release(stopped)
	y.ok(err)
	y.equal("change", y.edits(c), "A words")
}

// spiedLease returns a lease, and a function that lists the git commands started for it since the last call.
func (y *yard) spiedLease() (Lease, func() []string) {
	realGit, err := proc.LookPath("git", y.Env)
	y.ok(err)
	bin := y.At(y.t.TempDir())
	bin.Write("calls", "")
	bin.Write("git", fmt.Sprintf(`#!/bin/sh
		for word; do case $word in -*|*=*) ;; *) echo "$word" >>'%s/calls'; break; esac; done
		exec '%s' "$@"`, bin.Dir, realGit))
	lease := y.lease()
	lease.Commit, lease.Env = y.Git("rev-parse", "main"), append(slices.Clone(y.Env), "PATH="+bin.Dir+":"+os.Getenv("PATH"))
	return lease, func() []string {
		defer bin.Write("calls", "")
		// Settings are read again now and then.
		return slices.DeleteFunc(strings.Fields(bin.Read("calls")), func(call string) bool { return call == "config" || call == "var" })
	}
}

func TestGitProcessesForOneTask(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.release(y.task("true"))
	lease, calls := y.spiedLease()
	for _, tc := range []struct{ script, change, calls string }{
		{"true", "", ""},
		{"mkdir sub; touch sub/new", "A sub/new", "add"},
		{"echo x >a", "M a", "update-index"},
		{"rm -r dir", "D dir/c", "checkout-index"},
	} {
		s, err := y.pool.Acquire(t.Context(), lease)
		y.ok(err)
		y.in(s, tc.script)
		_, err = s.Review(t.Context(), "")
		y.ok(err)
		y.equal("change", y.edits(y.release(s)), tc.change)
		y.equal("processes for "+tc.script, strings.Join(calls(), " "), tc.calls)
	}
}

func TestLowDiskRemovesIdleSlotsAndThenWaits(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	busy, cold, warm := y.task("touch work"), y.task("true"), y.task("true")
	y.release(cold)
	y.release(warm)
	var full atomic.Bool
	y.pool.spacePoll = time.Millisecond
	y.pool.space = func(string) (free, total uint64, err error) {
		if _, err := os.Stat(cold.Dir()); err == nil || full.Load() {
			return 1 << 20, 1 << 40, nil
		}
		return 1 << 39, 1 << 40, nil
	}
	s := y.task("true")
	y.equal("slot", s.Dir(), warm.Dir())
	y.equal("slots", strconv.Itoa(len(y.pool.Slots())), "2")

	full.Store(true)
	lease, why := y.lease(), ""
	lease.Waiting = func(reason string) { why = reason; full.Store(false) }
	_, err := y.pool.Acquire(t.Context(), lease)
	y.ok(err)
	if !strings.Contains(why, "only 1.0 MiB is free") {
		t.Errorf("waited because %q", why)
	}

	full.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	lease.Waiting = func(string) { cancel() }
	if _, err := y.pool.Acquire(ctx, lease); !errors.Is(err, context.Canceled) {
		t.Errorf("acquire on a full disk: %v", err)
	}
	y.equal("busy slot's change", y.edits(y.release(busy)), "A work")
}

func TestSlotThatCannotBePinnedIsSetAside(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Write(".git/info/attributes", "work filter=full\n")
	y.Sh(`git config filter.full.clean 'echo No space left on device >&2; false'; git config filter.full.required true`)
	s, idle := y.task("echo precious >work"), y.task("true")
	y.release(idle)
	_, err := s.Release(t.Context())
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), s.Dir()) || !strings.Contains(err.Error(), "disk is full") {
		t.Fatalf("release: %v", err)
	}
	for _, dryRun := range []bool{true, false} {
		trimmed, err := y.pool.Trim(t.Context(), dryRun)
		if _, statErr := os.Stat(idle.Dir()); err != nil || len(trimmed) != 1 || trimmed[0].Dir != idle.Dir() || trimmed[0].Bytes == 0 || (statErr == nil) != dryRun {
			t.Fatalf("trim, dry run %v: %v, %v, %v", dryRun, trimmed, err, statErr)
		}
	}
	if slots := y.pool.Slots(); len(slots) != 1 || slots[0].Held == "" || slots[0].InUse {
		t.Errorf("slots: %+v", slots)
	}
	if next := y.task("true"); next.Dir() == s.Dir() {
		t.Error("the slot was reused")
	}
	if problems := y.pool.Recover(t.Context()); len(problems) != 1 {
		t.Errorf("problems: %v", problems)
	}
	y.Write(".git/info/attributes", "")
	y.ok(errors.Join(y.pool.Recover(t.Context())...))
	y.equal("work", y.Git("show", "refs/coppice/run/1:work"), "precious")
}

func TestRecover(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.setup.Command = "touch made"
	y.task("echo one >a; touch $(git rev-parse --git-dir)/index.lock")
	y.task("echo two >b; git commit -qam Two")
	checking := y.task("echo three >new")
	unreadable := y.task("touch four")
	y.task("true")
	y.Write(".git/refs/coppice/run/1.lock", "")
	y.ok(os.WriteFile(unreadable.site.record(leaseFile), []byte("junk"), 0o600))

	// The daemon dies in the middle of a check.
	_ = checking.Scratch(t.Context(), func() error {
		y.in(checking, "touch coverage")
		after := openYard(t, y.Repo, y.pool.dir)
		if problems := after.pool.Recover(t.Context()); len(problems) != 1 || !strings.Contains(problems[0].Error(), unreadable.Dir()) {
			t.Errorf("problems: %v", problems)
		}
		pins, err := after.repo.Pins(t.Context(), "run")
		y.ok(err)
		got := map[string]string{}
		for name, c := range pins {
			got[name] = y.edits(c)
		}
		y.equal("pins", fmt.Sprint(got), "map[run/1:M a run/2:M b run/3:A new]")
		for range 4 {
			y.equal("status", after.in(after.task("true"), "git status --short"), "")
		}
		y.equal("slots", strconv.Itoa(len(after.pool.Slots())), "5")
		return nil
	})
}

func TestMovedAndCopiedRepository(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task("echo work >new; git add new; git commit -qm Mine; touch more")
	reopen := func(command, name string) *yard {
		y.Sh(command + " ../repo ../" + name)
		other := openYard(t, y.At(filepath.Join(y.Dir, "..", name)), t.TempDir())
		y.ok(errors.Join(other.pool.Recover(t.Context())...))
		y.equal("stale worktrees", strconv.Itoa(strings.Count(other.Git("worktree", "list"), "\n")), "0")
		return other
	}

	copied := reopen("cp -R", "copy")
	y.equal("the copy's pins", copied.Git("for-each-ref", "refs/coppice"), "")
	y.equal("the copy's change", copied.edits(copied.release(copied.task("touch other"))), "A other")
	y.equal("the original's slot", y.in(s, "git status --short"), "?? more")

	moved := reopen("mv", "moved")
	pins, err := moved.repo.Pins(t.Context(), "run/1")
	y.ok(err)
	y.equal("recovered", moved.edits(pins["run/1"]), "A more,A new")
	y.equal("message", moved.Git("log", "-1", "--format=%s", "refs/coppice/run/1"), "Mine")
	if _, err := os.Stat(s.Dir()); err == nil {
		t.Error("the old slot is still there")
	}
}

func TestIdleSlotDamagedByHandHeals(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"deleted":         `rm -rf "$SLOT"`,
		"edited":          `cd "$SLOT"; echo x >a; rm b; mkdir -p x/y dir; touch dir/stray`,
		"unregistered":    `rm -rf .git/worktrees`,
		"pool deleted":    `rm -rf "$(dirname "$SLOT")"`,
		"our index":       `echo junk >"$SLOT/../records/slot-1/index"`,
		"our index locks": `touch "$SLOT/../records/slot-1/index.lock" .git/worktrees/slot-1/HEAD.lock`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			s := y.task("true")
			y.release(s)
			y.Sh("SLOT='" + s.Dir() + "'; " + damage)
			next := y.task("true")
			y.equal("folder", next.Dir(), s.Dir())
			y.equal("state", y.in(next, "git status --short; echo * dir/*; touch new"), "a b dir dir/c")
			y.equal("change", y.edits(y.release(next)), "A new")
		})
	}
}

// BenchmarkTask is one task of one file on 2,000, eight at once.
func BenchmarkTask(b *testing.B) {
	files := map[string]string{}
	for i := range 2000 {
		files[fmt.Sprintf("d%d/f%d", i%40, i)] = strconv.Itoa(i)
	}
	y := openYard(b, gittest.New(b, files), b.TempDir())
	tip := y.Git("rev-parse", "main")
	b.SetParallelism(max(1, 8/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			lease := y.lease()
			lease.Commit = tip
			s, err := y.pool.Acquire(b.Context(), lease)
			if err != nil {
				b.Error(err)
				return
			}
			runErr := proc.Run(b.Context(), s, proc.Command{Args: proc.Shell("echo " + lease.Pin + " >d1/f1")})
			_, reviewErr := s.Review(b.Context(), "")
			_, err = s.Release(b.Context())
			if err := errors.Join(runErr, reviewErr, err); err != nil {
				b.Error(err)
			}
		}
	})
	b.StopTimer()
}

func TestALeaseGetsItsEarlierFolderIfThatIsIdle(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	earlier, later := y.task("true"), y.task("true")
	y.release(earlier)
	y.release(later)
	for _, want := range []*Slot{earlier, later} {
		lease := y.lease()
		lease.Folder = earlier.Dir()
		s, err := y.pool.Acquire(t.Context(), lease)
		y.ok(err)
		defer y.release(s)
		y.equal("folder", s.Dir(), want.Dir())
	}
}
