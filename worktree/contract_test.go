package worktree

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
	"coppice/worktree/internal/cow"
)

// testStrategy is that of every slot in these tests.
func testStrategy() Strategy { return Strategy(cmp.Or(os.Getenv("TEST_STRATEGY"), "reuse")) }

// contract matches the tests that every strategy must pass. The long tables run one step at a time,
// so the race detector would find nothing new in them. There, and outside CI, they are left to reuse.
func contract() string {
	tests := "Slot|GitProcesses|Recover|Moved|Idle|Snapshot|Apply|Scratch|MoveIfClean|Setup|WhatSetup|Random|Shared|ADrifted|ConfinedGitIs|ConfinedReaders"
	if os.Getenv("CI") != "" {
		tests += "|Dozens"
	}
	if os.Getenv("CI") != "" && !gittest.RaceDetector {
		tests += "|Processes|LowDisk|Whatever|WorktreeInclude|Layouts|AnyBytes|LineEnd|LFS|Submodule|Hooks|Confined"
	}
	return "^Test(" + tests + ")"
}

// holdToContract runs the contract in a process of its own, with its pools in dir.
func holdToContract(t *testing.T, strategy Strategy, dir string, namespace bool) {
	t.Helper()
	output := proc.NewOutput(1 << 16)
	if err := proc.Run(t.Context(), proc.NewGroup(dir), proc.Command{
		Args: []string{os.Args[0], "-test.run=" + contract()}, Stdout: output, Stderr: output, Namespace: namespace,
		Env: append(os.Environ(), "TEST_STRATEGY="+string(strategy), "TMPDIR="+dir),
	}); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	mounts, _ := os.ReadFile("/proc/self/mounts") // only Linux has it
	if strings.Contains(string(mounts), " "+dir+"/") {
		t.Errorf("mounts are left below %s:\n%s", dir, mounts)
	}
}

// shortTempDir leaves room for the paths of sockets.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestContractOfOverlay(t *testing.T) {
	t.Parallel()
	dir := shortTempDir(t)
	_, err := cow.ProbeOverlay(dir)
	if err != nil {
		gittest.Needs(t, cow.ProbeNamespace(t.Context(), proc.NewGroup(dir), dir))
	}
	holdToContract(t, Overlay, dir, err != nil)
}

func TestContractWithoutRoot(t *testing.T) {
	t.Parallel()
	gittest.AsAnotherUser(t, "^TestContractOfOverlay$")
}

func TestContractOfClone(t *testing.T) {
	t.Parallel()
	dir := shortTempDir(t)
	if cow.ProbeClone(dir) != nil {
		shell := gittest.New(t, nil)
		asRoot := ""
		if os.Getuid() != 0 && os.Getenv("CI") != "" {
			asRoot = "sudo "
		}
		image := filepath.Join(t.TempDir(), "xfs")
		shell.Env = append(shell.Env, "IMAGE="+image, "DIR="+dir, "PATH="+os.Getenv("PATH")+":/usr/sbin")
		if _, stderr, err := shell.Try(proc.Shell(`truncate -s 4G "$IMAGE" && mkfs.xfs -q "$IMAGE" && ` + asRoot + `mount -o loop "$IMAGE" "$DIR"`)...); err != nil {
			gittest.Needs(t, errors.New("no file system that clones: "+stderr))
		}
		t.Cleanup(func() { shell.Sh(asRoot + `umount -l "$DIR"`) })
		shell.Sh(asRoot + `chmod 777 "$DIR"`)
	}
	holdToContract(t, Clone, dir, false)
}

// These are the tests that turn on how HEAD, its reflog and locks are stored.
func TestReftable(t *testing.T) {
	t.Parallel()
	user := gittest.New(t, nil)
	user.Env = append(os.Environ(), "TEST_REF_FORMAT=reftable")
	if folder := os.Getenv("COPPICE_TEST_NEW_GIT"); folder != "" {
		user.Env = append(user.Env, "PATH="+folder+":"+os.Getenv("PATH"))
	}
	if _, _, err := user.Try("sh", "-c", "git refs verify"); err != nil {
		gittest.Needs(t, errors.New("git 2.47 or newer, on the PATH or in the folder $COPPICE_TEST_NEW_GIT"))
	}
	const tests = "^Test(Whatever|ResetCommits|TaskTakes|Scratch$|Hooks|Recover|Dozens|Submodules|Confined(Git|Hooks|Commits|Submodules)|LandingWhile|Remote|APin)"
	if stdout, stderr, err := user.Try(os.Args[0], "-test.run="+tests); err != nil {
		t.Errorf("%v\n%s%s", err, stdout, stderr)
	}
}

func TestAutoPicksByTrying(t *testing.T) {
	t.Parallel()
	no := errors.New("no")
	for _, tc := range []struct {
		can  *abilities
		want Strategy
	}{
		{&abilities{}, Overlay},
		{&abilities{noOverlay: no}, Clone},
		{&abilities{rootless: true, files: manyFiles}, Clone},
		{&abilities{rootless: true, noClone: no, files: manyFiles}, Overlay},
		{&abilities{rootless: true, noClone: no, files: manyFiles - 1}, Reuse},
		{&abilities{noOverlay: no, noClone: no, files: manyFiles}, Reuse},
	} {
		if got, why := tc.can.best(); got != tc.want || why == "" {
			t.Errorf("%+v: %s, because %q", tc.can, got, why)
		}
	}
	y := newYard(t)
	for _, wanted := range []Strategy{Auto, Overlay, Clone, "other"} {
		lease := y.lease()
		lease.Strategy = wanted
		chosen, _, refusal := y.pool.Choose(t.Context(), wanted)
		s, err := y.pool.Acquire(t.Context(), lease)
		if (err == nil) != (refusal == nil) || err != nil && wanted == Auto || err == nil && s.site.state.Strategy != chosen {
			t.Errorf("%s: chose %q, %v; acquire: %v", wanted, chosen, refusal, err)
		}
	}
}
