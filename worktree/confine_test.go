//go:build linux

package worktree

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/gittest"
	"coppice/internal/proc"
	"coppice/internal/sandbox"
)

// confinable gives a repository a PATH without package tools, which are slow to ask,
// and $MARK, a file beside the checkout that only an unconfined command can make.
func confinable(t *testing.T, user *gittest.Repo) *gittest.Repo {
	t.Helper()
	tools := gittest.Tools(t, "bwrap", "git", "git-upload-pack", "sh", "cat", "ln", "rm", "mkdir", "mkfifo", "chmod", "touch", "curl", "sed", "basename", "uname", "test")
	user.Env = append(user.Env, "PATH="+tools, "MARK="+user.Dir+"/escaped")
	if folder := os.Getenv("COPPICE_TEST_NEW_GIT"); folder != "" { // the sandbox shows what a variable names
		user.Env = append(user.Env, "NEW_GIT="+filepath.Dir(folder))
	}
	gittest.Needs(t, sandbox.Available(t.Context(), proc.NewGroup(tools), user.Env))
	t.Cleanup(func() {
		if disk.Exists(user.Dir + "/escaped") {
			t.Error("a model's command ran unconfined")
		}
	})
	return user
}

func confinedYard(t *testing.T) *yard {
	t.Helper()
	return openYard(t, confinable(t, gittest.New(t, yardFiles)), t.TempDir())
}

// model acquires a confined slot and runs a script in its sandbox.
func (y *yard) model(script string) *Slot {
	y.t.Helper()
	l := y.lease()
	l.Confine = &Confinement{}
	s, err := y.pool.Acquire(y.t.Context(), l)
	y.ok(err)
	y.t.Cleanup(func() { _ = s.stopProcesses() })
	y.inside(s, script)
	return s
}

func (y *yard) inside(s *Slot, script string) string {
	y.t.Helper()
	output := proc.NewOutput(1 << 16)
	if err := proc.Run(y.t.Context(), s.Sandbox(), proc.Command{Args: proc.Shell("set -e; " + script), Stdout: output, Stderr: output}); err != nil {
		y.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(output.String())
}

func TestConfinedGitIsPrivate(t *testing.T) {
	t.Parallel()
	y := confinedYard(t)
	y.Sh("git remote add origin https://u:hush@git.test/r; echo x >>a; git stash -q; mkdir .git/coppice; echo hush >.git/coppice/db")
	const state = "git for-each-ref refs/heads refs/stash; cat .git/config"
	before, other := y.Sh(state), y.task("echo hush >secret")
	s := y.model(`git switch -qc side; echo 1 >side; git add side; git commit -qm Side
		git checkout -q --detach main; echo 2 >a; git stash -q; git stash pop -q; git commit -qam Edit
		echo 3 >x.cache; git add -f x.cache; git branch -f main; git config user.name Other; git gc -q --prune=now`)
	y.equal("seen", y.inside(s, fmt.Sprintf(`git remote get-url origin; git log -1 --format=%%an
		cat %[1]s/config %[1]s/coppice/db %[2]s/secret 2>/dev/null || :
		for f in %[1]s/objects/x %[1]s/x %[2]s/a .git $MARK; do (echo >$f) 2>/dev/null && echo $f; done; :`, y.repo.commonDir(), other.Dir())),
		"https://git.test/r\nTest")
	y.equal("HEAD outside", y.in(s, "git log -1 --format=%s"), "Edit")
	c := y.release(s)
	y.equal("edits", y.edits(c), "M a,A side,A x.cache")
	if message := y.Git("log", "-1", "--format=%B", c.Commit); !strings.Contains(message, "Side") || !strings.Contains(message, "Edit") {
		t.Errorf("message: %q", message)
	}
	y.equal("the user's repository", y.Sh(state), before)
	y.Git("fsck", "--strict")
	y.equal("the next lease", y.inside(y.model(":"), "git branch --list side; git stash list; git status --short"), "")
}

func TestConfinedGitFollowsTheSlot(t *testing.T) {
	t.Parallel()
	y := confinedYard(t)
	c := y.release(y.task("echo n >n.cache; git add -f n.cache"))
	s := y.model("git status")
	tip := y.Commit("Later", fileSet{"b": "later\n"})
	_, err := s.MoveIfClean(t.Context(), tip)
	y.ok(err)
	y.equal("moved", y.inside(s, "git rev-parse HEAD main; git status --short"), tip+"\n"+tip)
	_, err = s.Apply(t.Context(), c)
	y.ok(err)
	y.ok(s.Scratch(t.Context(), func() error { y.inside(s, "echo x >a; git commit -qam Scratch"); return nil }))
	y.equal("applied", y.inside(s, "git rev-parse HEAD; git status --short"), tip+"\nA  n.cache")
}

func TestConfinedCommitsAreRecovered(t *testing.T) {
	t.Parallel()
	y := confinedYard(t)
	s := y.model("echo 2 >a; git commit -qam Inside")
	y.ok(s.stopProcesses())
	next := openYard(t, y.Repo, y.pool.dir)
	if problems := next.pool.Recover(t.Context()); len(problems) > 0 {
		t.Fatal(problems)
	}
	y.equal("message", y.Git("log", "-1", "--format=%s", pinPrefix+s.lease.Pin), "Inside")
}

func TestConfinedSettingsNeverRunOutside(t *testing.T) {
	t.Parallel()
	const arm = `arm() { git config core.fsmonitor 'touch $MARK'; git config filter.f.clean 'touch $MARK; cat'; echo '* filter=f' >.gitattributes; touch -d 2001-01-01 "$@"; }
		nest() { git init -q $1; cd $1; echo 1 >f; git add f; git commit -qm F; }; echo 2 >a; G=$(git rev-parse --git-dir); `
	for name, script := range map[string]string{
		"private directory": "git commit -qam A; arm a",
		"nested repository": "(nest n); git add n; cd n; arm f",
		"new submodule":     "(nest n); git config -f .gitmodules submodule.n.path n; git add n; cd n; arm f",
		"submodule":         "cd sub; arm f",
		"links":             "rm -r $G/index $G/logs; ln -s $MARK $G/index; ln -s $MARK $G/index.coppice; ln -s $HOME $G/logs",
		"pipes":             "rm $G/index $G/HEAD; mkfifo $G/index $G/HEAD $G/refs/x",
		"corrupt object":    "git commit -qam A; mkdir -p $G/objects/00; echo x >$G/objects/00/" + strings.Repeat("1", 38),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			y := confinedYard(t)
			y.Sh("git init -q sub; cd sub; echo 1 >f; git add f; git commit -qm F; cd ..; git add sub; git commit -qm Sub")
			s := y.model(arm + script)
			_, _ = s.Review(t.Context(), "")
			if edits := y.edits(y.release(s)); !strings.Contains(edits, "M a") {
				t.Errorf("edits: %s", edits)
			}
			y.equal("the next change", y.edits(y.release(y.model("git status; cat sub/f"))), "")
		})
	}
}

func TestConfinedSubmodules(t *testing.T) {
	t.Parallel()
	user := newSubmoduleYard(t).Repo
	y := openYard(t, confinable(t, user), t.TempDir())
	for _, tc := range [][2]string{{"git -C lib checkout -q origin/main", "M lib"}, {"git rm -q lib", "M .gitmodules,D lib"}} {
		s := y.model(tc[0])
		_, err := s.Review(t.Context(), "")
		y.ok(err)
		y.equal(tc[0], y.edits(y.release(s)), tc[1])
	}
	y.release(y.model("cd lib/inner; echo work >f; git commit -qam Work"))
	y.equal("kept", y.Git("-C", "lib/inner", "show", extraPrefix+"run/3/submodule-"+git.Digest("lib/inner")+":f"), "work")
}

func TestConfinedHooks(t *testing.T) {
	t.Parallel()
	y := confinedYard(t)
	y.Write(".git/hooks/pre-commit", "#!/bin/sh\nsh ./check; git diff --cached --name-only >staged; git add staged\n")
	y.Write(".git/hooks/commit-msg", "#!/bin/sh\necho Hooked >>\"$1\"\n")
	s := y.model("git switch -qc mine; echo 'touch $MARK' >check; git add check; git commit -qm Mine")
	message, err := s.Review(t.Context(), "")
	y.ok(err)
	y.equal("message", message, "Mine\nHooked")
	y.equal("branch", y.inside(s, "git branch --show-current"), "mine")
	y.equal("staged", y.Git("show", y.release(s).Commit+":staged"), "check")
}

func TestConfinedLeftoversNeverRunOutside(t *testing.T) {
	t.Parallel()
	const plant, run = "echo 'touch $MARK' >x.cache", "[ ! -e x.cache ] || sh x.cache"
	y := confinedYard(t)
	first, second := y.model(plant), y.model(plant)
	y.release(first)
	y.release(second)
	y = openYard(t, y.Repo, y.pool.dir)
	for range 3 {
		y.release(y.task(run))
		y.release(y.model("cat x.cache"))
		l := y.lease()
		l.Confine, l.TrustsFiles = &Confinement{}, true
		s, err := y.pool.Acquire(t.Context(), l)
		y.ok(err)
		y.in(s, run)
		y.inside(s, plant)
		y.release(s)
	}
	y.setup.Command = run + "; touch $HOME/set-up"
	y.release(y.model("[ -e $HOME/set-up ]"))
	if n := len(y.pool.sites); n > 3 {
		t.Errorf("%d slots", n)
	}
}

func TestConfinedGate(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "fetched") }))
	t.Cleanup(server.Close)
	r := openQueueRig(t, confinable(t, gittest.New(t, yardFiles)),
		`[ ! -e evil ] || sh evil; [ "$(cat dep.cache)" = fetched ] && cat "$COPPICE_CHANGED_FILE" && git diff --stat $COPPICE_BASE && ! curl -s `+server.URL)
	r.gate.Confine = &Confinement{}
	r.gate.Setup.Command = "[ ! -e evil ] || sh evil; curl -s " + server.URL + " >dep.cache"
	changes := r.changes(fileSet{"evil": "touch $MARK; ln -s $MARK $TMPDIR/coppice-changed; :"}, fileSet{"mine": ""})
	changes[0].ByModel = true
	// The user's change is tested outside, where the server answers and so the gate fails.
	r.queue.Submit(changes[1])
	r.expect(changes[1:], TargetRed)
	r.queue.Submit(changes[0])
	r.expect(changes[:1], Landed)
}

func TestConfinedReadersShareATree(t *testing.T) {
	t.Parallel()
	y := confinedYard(t)
	y.setup.Command = `printf x >>"$HOME/runs"`
	read := func(commit string) *Slot {
		l := y.lease()
		l.Commit, l.Pin, l.Confine, l.ReadOnly = commit, "", &Confinement{}, true
		s, err := y.pool.Acquire(t.Context(), l)
		y.ok(err)
		return s
	}
	first, second := read("main"), read("main")
	y.equal("folder", second.Dir(), first.Dir())
	y.equal("setup runs", y.Read("../home/runs"), "x")
	y.equal("first", y.inside(first, `touch "$TMPDIR/mine"; git switch -qc mine; (echo x >a || rm b || touch new) 2>/dev/null || echo refused`), "refused")
	if moved, err := first.MoveIfClean(t.Context(), y.Commit("Later", fileSet{"a": "later\n"})); moved || err != nil {
		t.Errorf("move: %v, %v", moved, err)
	}
	later := read("main")
	y.equal("another commit", y.inside(later, "cat a"), "later")
	y.equal("second", y.inside(second, `[ ! -e "$TMPDIR/mine" ]; git branch --list mine; git status --short; cat a`), "a")
	y.ok(first.Discard(t.Context()))
	y.equal("after the first has gone", y.inside(second, "cat a"), "a")
	y.ok(errors.Join(second.Discard(t.Context()), later.Discard(t.Context())))
	y.equal("idle slots", fmt.Sprint(len(y.pool.idle), len(y.pool.sites)), "2 2")
}

func TestAsAnotherUser(t *testing.T) {
	t.Parallel()
	gittest.AsAnotherUser(t, "^TestConfined")
}
