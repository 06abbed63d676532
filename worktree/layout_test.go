package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"coppice/internal/git"
	"coppice/internal/gittest"
)

func TestLayouts(t *testing.T) {
	t.Parallel()
	const clone = `git config uploadpack.allowFilter true; git clone -q "file://$PWD" ../other `
	for _, tc := range []struct {
		name, script, dir string
		init, env         []string
	}{
		{name: "subfolder", dir: "dir"},
		{name: "inside .git", dir: ".git/refs"},
		{name: "linked worktree", script: "git worktree add -q ../other", dir: "../other/dir"},
		{name: "bare", script: clone + "--bare", dir: "../other"},
		{name: "separate git directory", script: clone + "--separate-git-dir ../git", dir: "../other"},
		{name: "shallow", script: clone + "--depth 1", dir: "../other"},
		{name: "partial and sparse", script: clone + "--filter=blob:none --sparse", dir: "../other"},
		{name: "sparse index", script: "git sparse-checkout set --sparse-index none"},
		{name: "sparse by hand", script: "git config core.sparseCheckout true; echo /a >.git/info/sparse-checkout; git read-tree -mu HEAD"},
		{name: "SHA-256", init: []string{"--object-format=sha256"}},
		{name: "packs that go-git misses", script: "git maintenance run --task=loose-objects; git prune-packed"},
		{name: "a newline in the path", script: "cp -R . '../new\nline'", dir: "../new\nline"},
		{name: "inherited from a hook", env: []string{"GIT_DIR=/nowhere", "GIT_WORK_TREE=/nowhere", "GIT_INDEX_FILE=/nowhere/index"}},
		{name: "no identity", script: `printf '[user]\nuseConfigOnly=true\n' >"$HOME/.gitconfig"`},
		{name: "signing that fails", script: "git config commit.gpgSign true; git config gpg.program false"},
		{name: "settings that hide edits", script: "for s in ignoreStat splitIndex untrackedCache; do git config core.$s true; done"},
		{name: "settings for many files", script: "git config feature.manyFiles true; git config add.ignoreErrors true"},
		{name: "hooks that fail", script: "cd .git/hooks; for h in post-checkout reference-transaction; do echo 'exit 1' >$h; chmod +x $h; done"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			origin := gittest.New(t, yardFiles, tc.init...)
			origin.Commit("Second", map[string]string{"b": "second\n"})
			origin.Sh(tc.script)
			user := origin.At(filepath.Join(origin.Dir, tc.dir))
			inherited := user.At(user.Dir)
			inherited.Env = slices.Concat(user.Env, tc.env)
			y := openYard(t, inherited, t.TempDir())
			y.Repo = user
			for range 2 {
				lease := y.lease()
				lease.Env = inherited.Env
				s, err := y.pool.Acquire(t.Context(), lease)
				y.ok(err)
				y.equal("files", y.in(s, "git status --short; cat a dir/c; echo x >dir/c; touch new"), "a\nc")
				_, err = s.Review(t.Context(), "")
				y.ok(err)
				c := y.release(s)
				y.equal("change", y.edits(c), "M dir/c,A new")
				paths, err := y.repo.git().ChangedPaths(t.Context(), c.Base, c.Commit)
				y.ok(err)
				content, err := y.repo.git().ReadFile(t.Context(), c.Base, "dir/c")
				y.ok(err)
				y.equal("read", strings.Join(paths, ",")+" "+string(content), "dir/c,new c\n")
				for _, missing := range []string{"dir", "dir/none", "a/b", "../a"} {
					if _, err := y.repo.git().ReadFile(t.Context(), c.Base, missing); !errors.Is(err, ErrNotFound) {
						t.Errorf("read %s: %v", missing, err)
					}
				}
			}
		})
	}
}

func TestAnyBytesInPaths(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	names := []string{" space", "*", "-flag", ":(top)magic", strings.Repeat(strings.Repeat("long", 40)+"/", 4) + "f", "new\nline", "tab\t\"é\\"}
	if os.WriteFile(filepath.Join(t.TempDir(), "\xff"), nil, 0o600) == nil { // macOS refuses it
		names = append(names, "\xff")
	}
	y.setup.Command = "touch \"$(printf 'made\\n\\303\\251')\""
	s := y.task("true")
	for _, name := range names {
		y.At(s.Dir()).Write(name, name)
	}
	c := y.release(s)
	paths, err := y.repo.git().ChangedPaths(t.Context(), c.Base, c.Commit)
	y.ok(err)
	y.equal("paths", strings.Join(paths, "|"), strings.Join(names, "|"))

	s = y.task("true")
	_, err = s.Apply(t.Context(), c)
	y.ok(err)
	y.equal("applied", y.Git("diff", c.Commit, y.release(s).Commit), "")
}

func TestLineEndAttributes(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.Commit("Attributes", map[string]string{".gitattributes": "*.bat text eol=crlf\n", "x.bat": "one\r\n"})
	y.Git("config", "core.safecrlf", "true")
	s := y.task(`printf 'two\r\nthree\n' >y.bat; touch x.bat`)
	y.equal("checked out", y.At(s.Dir()).Read("x.bat"), "one\r\n")
	c := y.release(s)
	y.equal("change", y.edits(c), "A y.bat")
	y.equal("stored", y.Git("show", c.Commit+":y.bat"), "two\nthree")
}

func TestLFS(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	gittest.Tools(t, "git-lfs")
	y.Sh("git lfs install; git lfs track '*.bin'; echo big >x.bin; git add .; git commit -qm LFS")
	s := y.task("true")
	y.equal("checked out", y.in(s, "cat x.bin; git status --short; echo bigger >y.bin"), "big")
	c := y.release(s)
	y.equal("change", y.edits(c), "A y.bin")
	if stored := y.Git("show", c.Commit+":y.bin"); !strings.Contains(stored, "oid sha256:") {
		t.Errorf("stored %q", stored)
	}
	y.Git("merge", "-q", c.Commit)
	y.equal("user's copy", y.Read("y.bin"), "bigger\n")
}

// newSubmoduleYard has the submodule lib, which has the submodule inner. lib's remote is a commit ahead.
func newSubmoduleYard(t *testing.T) *yard {
	y := newYard(t)
	y.Sh(`set -e; git config --global protocol.file.allow always
		for r in inner lib; do git init -q -b main ../$r; (cd ../$r; echo $r >f; git add f; git commit -qm First); done
		(cd ../lib; git submodule -q add ../inner; git commit -qm Inner; echo newer >f; git commit -qam Newer)
		git submodule -q add "$PWD/../lib"; git -C lib checkout -q HEAD~; git commit -qam Lib; git submodule -q update --init --recursive`)
	return y
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, script, want, keptIn string }{
		{"untouched", "touch new", "A new", ""},
		{"published pointer", "git -C lib checkout -q origin/main", "M lib", ""},
		{"removed", "git rm -q lib", "M .gitmodules,D lib", ""},
		{"edited", "echo work >lib/f; touch lib/new", "M lib", "lib"},
		{"edited unseen", "cd lib; git update-index --assume-unchanged f; echo work >f", "M lib", "lib"},
		{"committed", "cd lib; echo work >f; git commit -qam Work", "M lib", "lib"},
		{"edited deep inside", "echo work >lib/inner/f", "M lib", "lib/inner"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			y := newSubmoduleYard(t)
			y.Sh("rm -rf ../lib ../inner") // no network
			const state = "git status --short; cat lib/f lib/inner/f; echo lib/*"
			s := y.task(tc.script)
			_, err := s.Review(t.Context(), "")
			y.equal("change", y.edits(y.release(s)), tc.want)
			if rejection, ok := errors.AsType[*Rejection](err); ok && tc.keptIn != "" {
				ref := regexp.MustCompile(extraPrefix + `\S+`).FindString(rejection.Output)
				y.equal("kept", y.Git("-C", tc.keptIn, "show", ref+":f"), "work")
			} else if err != nil || tc.keptIn != "" {
				t.Errorf("review: %v", err)
			}
			y.equal("next use", y.in(y.task("true"), state), "lib\ninner\nlib/f lib/inner")
			y.equal("user's checkout", y.Sh(state), "lib\ninner\nlib/f lib/inner")
		})
	}
}

func TestSubmoduleThatTheUserLacks(t *testing.T) {
	t.Parallel()
	y := newSubmoduleYard(t)
	y.Git("submodule", "deinit", "-q", "lib")
	s := y.task(`test -z "$(ls -A lib)"; echo work >lib/notes`)
	if _, err := s.Review(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "in this repository") {
		t.Errorf("review: %v", err)
	}
	y.release(s)
	y.equal("kept", y.Git("show", extraPrefix+"run/1/submodule-"+git.Digest("lib")+":notes"), "work")

	y.setup.Command = `printf x >>"$HOME/runs"; git submodule -q update --init`
	for range 2 {
		y.equal("change", y.edits(y.release(y.task("cp lib/f new; test ! -e lib/notes"))), "A new")
	}
	y.equal("runs", y.Read("../home/runs"), "x")
}

func TestSubmodulePointerIsAppliedAndRecoveredAfterAMove(t *testing.T) {
	t.Parallel()
	y := newSubmoduleYard(t)
	bump := y.release(y.task("git -C lib checkout -q origin/main"))
	s := y.task("true")
	_, err := s.Apply(t.Context(), bump)
	y.ok(err)
	y.equal("applied", y.in(s, "cat lib/f"), "newer")

	y.Sh("mv ../repo ../moved")
	moved := openYard(t, y.At(filepath.Dir(y.Dir)+"/moved"), t.TempDir())
	y.ok(errors.Join(moved.pool.Recover(t.Context())...))
	y.equal("difference", moved.Git("diff", bump.Commit, "refs/coppice/run/2"), "")
}
