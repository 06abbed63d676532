package worktree

import (
	"errors"
	"strings"
	"testing"
)

func TestSetupRunsOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.setup = Setup{Command: `printf x >>"$HOME/runs"; touch deps.cache`, Inputs: []string{"c", "*.lock"}}
	runs := 0
	expect := func(when string, more int, script string) {
		t.Helper()
		s := y.task(script)
		runs += more
		y.equal("runs "+when, y.Read("../home/runs"), strings.Repeat("x", runs))
		y.release(s)
	}
	expect("in a new slot", 1, "true")
	y.Commit("Other", map[string]string{"a": "other"})
	expect("after another file changed", 0, "true")
	y.Commit("Input", map[string]string{"dir/c": "input"})
	expect("after an input changed", 1, "touch new.lock")
	again := 0 // the shared result is still good
	if testStrategy() == Reuse {
		again = 1
	}
	expect("after a task changed an input", again, "rm deps.cache")
	expect("after a task removed its output", again, "test -f deps.cache")
	y.setup.Command += "; true"
	expect("after the command changed", 1, "true")
	setup := y.setup
	y = openYard(t, y.Repo, y.pool.dir)
	y.setup = setup
	expect("after a restart", 0, "true")
}

func TestWhatSetupMadeStaysAndNeverLands(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.setup.Command = `printf x >>"$HOME/runs"; echo setup >a; rm b; mkdir deps empty; echo v1 >deps/lib; touch big.cache`
	const state = "cat a deps/lib; echo *"
	for _, tc := range []struct{ script, want string }{
		{"true", ""},
		{"echo v2 >deps/lib; touch deps/mine; git add -A; git commit -qm All", "A deps/mine"},
		{"rm -r deps empty; echo task >a", "M a"},
		{"rm .gitignore", "D .gitignore"},
	} {
		s := y.task("true")
		y.equal("files", y.in(s, state), "setup\nv1\na big.cache deps dir empty")
		y.in(s, tc.script)
		y.equal(tc.script, y.edits(y.release(s)), tc.want)
		y.Commit("User", map[string]string{"dir/c": tc.script})
	}
	y.equal("runs", y.Read("../home/runs"), "x")
	y.setup = Setup{}
	y.equal("without setup", y.in(y.task("true"), "git status --short; echo *"), "a b big.cache dir")
}

func TestSetupFails(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	lease := y.lease()
	var log strings.Builder
	lease.Setup.Command, lease.Log = "touch half; echo no network; exit 3", &log
	_, err := y.pool.Acquire(t.Context(), lease)
	failure, ok := errors.AsType[*SetupError](err)
	if !ok {
		t.Fatalf("acquire: %v", err)
	}
	y.equal("output", failure.Output+"|"+log.String(), "no network\nexit status 3|no network\n")
	y.equal("next use", y.in(y.task("true"), "echo $COPPICE_SLOT *"), "1 a b dir")
}

func TestWorktreeInclude(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Commit("Include", map[string]string{".gitignore": "*.env\n*.cache\n", ".worktreeinclude": "*.env\nnotes\n"})
	for _, file := range []string{".env", "deep/:odd.env", "gone.env", "notes", "x.cache"} {
		y.Write(file, "one\n")
	}
	y.setup.Command = "test -f .env"
	s := y.task("true")
	y.equal("files", y.in(s, "echo * deep/*; cat .env"), "a b deep dir gone.env deep/:odd.env\none")
	y.in(s, "echo task >.env; git add -f .env; rm .gitignore")
	y.equal("change", y.edits(y.release(s)), "D .gitignore")

	y.Sh("echo two >.env; rm gone.env")
	y.equal("next use", y.in(y.task("true"), "echo *; cat .env"), "a b deep dir\ntwo")
	gate, err := y.pool.acquireGate(t.Context(), y.lease())
	y.ok(err)
	y.equal("gate", y.in(gate, "cat .env"), "two")
}
