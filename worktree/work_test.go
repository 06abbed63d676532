package worktree

import (
	"errors"
	"strings"
	"testing"
)

// slotState prints all that a task could notice of the one before it.
const slotState = `git status --short --branch; git rev-parse HEAD; git ls-files -v; ls "$(git rev-parse --git-dir)"
	find . -name '*.cache' -prune -o -exec ls -ld {} + | awk '{print $1, $NF}' | sort; cat a b dir/c .gitignore`

func TestWhateverATaskLeavesBecomesOneChange(t *testing.T) {
	t.Parallel()
	const conflict = `git switch -qc side; echo side >a; git commit -qam Side; git switch -q --detach HEAD~; echo mine >a; git commit -qam Mine; `
	const admin = `admin=$(git rev-parse --absolute-git-dir); `
	for _, tc := range []struct{ name, script, want, message string }{
		{"nothing", "touch x.cache a; mkdir -p empty/folder; mkfifo pipe", "", ""},
		{"edits", "echo x >a; rm b; mkdir sub; touch sub/new", "M a,D b,A sub/new", "Subject"},
		{"mode only", "git config core.fileMode false; chmod +x a", "M a", "Subject"},
		{"permissions", "chmod 400 a; chmod 500 dir", "", ""},
		{"unreadable", "mkdir sub; touch sub/new; echo x >dir/c; chmod 000 sub/new sub dir", "M dir/c,A sub/new", "Subject"},
		{"file and folder swap", "rm -r a dir; mkdir a; touch a/x dir", "D a,A a/x,A dir,D dir/c", "Subject"},
		{"symlinks", "rm -r dir; ln -s .. dir; ln -s nowhere link", "A dir,D dir/c,A link", "Subject"},
		{"every file deleted", "rm -r * .gitignore", "D .gitignore,D a,D b,D dir/c", "Subject"},
		{"ignored but added", "touch x.cache y.cache; git add -f x.cache", "A x.cache", "Subject"},
		{"untracked and ignored", "echo a >>.gitignore; git rm -q --cached a; touch hidden; echo hidden >>.gitignore", "M .gitignore,D a", "Subject"},
		{"assume unchanged", "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo x >a; echo x >b", "M a,M b", "Subject"},
		// It starts early in a second: git cannot tell two times of change within one apart.
		{"same size and time after git add", `old() { echo $1 >a; touch -t 200001010000 a; }; now=$(date +%s); while [ $(date +%s) = $now ]; do sleep .05; done
			was=$(cat a); old $was; git add a; old $(echo $was | tr a-z0-9 x); echo y >>.gitignore`, "M .gitignore,M a", "Subject"},
		{"sparse checkout", "git sparse-checkout set none; echo x >a", "M a", "Subject"},
		{"index deleted", admin + `rm "$admin/index"; echo x >a`, "M a", "Subject"},
		{"index corrupt", admin + `echo junk >"$admin/index"; touch "$admin/index.lock" "$admin/HEAD.lock"; echo x >a`, "M a", "Subject"},
		{"detached commits", "echo x >a; git commit -qam One; echo x >b; git commit -qam Two; touch new", "M a,M b,A new", "One\n\nTwo"},
		{"on a branch", "git switch -qc topic; echo x >a; git commit -qam One", "M a", "One"},
		{"switched away", "git switch -qc topic; echo x >a; git commit -qam One; git switch -q --detach main; touch new", "M a,A new", "One"},
		{"branch deleted", "git switch -qc topic; echo x >a; git commit -qam One; git switch -q --detach main; git branch -qD topic", "", ""},
		{"reset", "echo x >a; git commit -qam One; git reset -q --hard HEAD~; touch new", "A new", "Subject"},
		{"base amended", "echo x >a; git commit -qa --amend -m Amended", "M a", "Amended"},
		{"older commit", "git switch -q --detach HEAD~; echo x >a", "M a", "Subject"},
		{"orphan branch", "git checkout -q --orphan fresh; echo x >a", "M a", "Subject"},
		{"half a merge", conflict + "git merge side || true", "M a", ""},
		{"half a rebase", conflict + "git rebase side || true", "M a", ""},
		{"nested repositories", "git init -q sub; cd sub; touch f; git add f; git commit -qm F; git init -q in; touch in/g", "A sub/f,A sub/in/g", "Subject"},
		{"nested and committed", "git init -q sub; (cd sub; touch f; git add f; git commit -qm F); git add sub; git commit -qm One", "A sub/f", "One"},
		{"nested and empty", "git init -q sub; git init -q dir; touch sub/f dir/g", "A dir/g,A sub/f", "Subject"},
		{"git file removed", "rm .git b; echo x >a", "M a,D b", "Subject"},
		{"git init", "rm .git; git init -q; echo x >a; git add -A; git commit -qm Elsewhere", "M a", "Subject"},
		{"git directory removed", admin + `echo x >a; rm -rf "$admin"`, "M a", "Subject"},
		{"HEAD corrupt", admin + `echo x >a; echo junk >"$admin/HEAD"`, "M a", "Subject"},
		{"folder removed", `rm -rf "$PWD" || test -z "$(ls -A)"`, "", ""},
		{"folder emptied after a commit", `echo x >a; git commit -qam One; rm -rf * .git*; touch new`, "M a,A new", "One"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			tip := y.Commit("Second", map[string]string{"b": "second\n"})
			s := y.task("true")
			fresh := y.in(s, slotState)
			y.in(s, tc.script)
			branches := y.Git("for-each-ref", "refs/heads")
			c := y.release(s)
			y.equal("change", y.edits(c), tc.want)
			if tc.message != "" {
				y.equal("message", y.Git("log", "-1", "--format=%B", "refs/coppice/run/1"), tc.message)
			}
			if list := y.Git("worktree", "list", "--porcelain"); strings.Count(list, "\nbranch ") != 1 {
				t.Errorf("the slot is still on a branch:\n%s", list)
			}
			next := y.task("true")
			y.equal("folder", next.Dir(), s.Dir())
			y.equal("next use", y.in(next, slotState), fresh)
			y.equal("next change", y.edits(y.release(next)), "")
			y.equal("branches", y.Git("for-each-ref", "refs/heads"), branches)
			y.equal("user's checkout", y.Sh("git rev-parse HEAD; git status --short"), tip)
		})
	}
}

func TestResetCommitsSurviveGC(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task("echo x >a; git commit -qam One; echo x >b; git commit -qam Two")
	commit := y.in(s, "git rev-parse HEAD; git reset -q --hard main; touch new")
	c := y.release(s)
	y.release(y.task("true"))
	y.Git("gc", "-q", "--prune=now")
	y.equal("commit", y.Git("log", "-1", "--format=%s", commit), "Two")
	y.equal("change", y.edits(c), "A new")
	y.ok(y.repo.Unpin(t.Context(), []string{"run/1", "run/1", "run/none"}))
	y.equal("refs", y.Git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
}

func TestGCBetweenReviewAndRelease(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.setup.Command = "echo setup >made"
	for range 2 {
		s := y.task("cat made >new; echo $$ >>new")
		_, err := s.Review(t.Context(), "")
		y.ok(err)
		y.Git("gc", "-q", "--prune=now")
		y.equal("change", y.edits(y.release(s)), "A new")
		y.Sh("git gc -q --prune=now && git fsck --no-dangling")
	}
}

func TestTaskTakesInOtherCommits(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, script, base, want string }{
		{"rebase", "git rebase -q main", "main", "M a"},
		{"merge", "git merge -q --no-edit main", "main", "M a"},
		{"unfinished merge", "git merge --no-commit main", "main", "M a"},
		{"another branch is the work", "git merge -q --no-edit feature", "main~", "M a,A feature"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			y := newYard(t)
			lease := y.lease()
			lease.Target = Target{Branch: "main"}
			s, err := y.pool.Acquire(t.Context(), lease)
			y.ok(err)
			y.Sh("echo user >b; git commit -qam User; git switch -qc feature HEAD~; touch feature; git add .; git commit -qm Feature")
			y.in(s, "echo x >a; git commit -qam Mine; "+tc.script)
			c := y.release(s)
			y.equal("base", c.Base, y.Git("rev-parse", tc.base))
			y.equal("change", y.edits(c), tc.want)
		})
	}
}

func TestSnapshotTouchesNothing(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task("true")
	c, err := s.Snapshot(t.Context(), "run/snapshot")
	y.ok(err)
	y.equal("of nothing", y.edits(c), "")
	const state = `cd "$(git rev-parse --git-dir)"; cksum index HEAD logs/HEAD; ls "$OLDPWD/sub/.git"`
	before := y.in(s, "echo x >a; git add a; touch new; git init -q sub; touch sub/f; "+state)
	c, err = s.Snapshot(t.Context(), "run/snapshot")
	y.ok(err)
	y.equal("change", y.edits(c), "M a,A new,A sub/f")
	y.equal("pin", y.Git("rev-parse", "refs/coppice/run/snapshot"), c.Commit)
	y.equal("state", y.in(s, state), before)
}

func TestApply(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.setup.Command = "echo setup >>.gitignore; touch made"
	y.Commit("Binary", map[string]string{"bin": "\x00"})
	earlier := y.release(y.task(`echo task >a; echo task >b; printf '\0task' >bin; rm dir/c; touch new x.cache; git add -f x.cache`))
	y.Sh(`echo user >a; printf '\0user' >bin; git rm -q b; git commit -qam User`)

	s := y.task("true")
	conflicts, err := s.Apply(t.Context(), earlier)
	y.ok(err)
	y.equal("conflicts", strings.Join(conflicts, ","), "a,b,bin")
	y.equal("files", y.in(s, "cut -c1-7 a; cat b; ls made; git rev-parse HEAD"), "<<<<<<<\nuser\n=======\ntask\n>>>>>>>\ntask\nmade\n"+s.Base())
	_, err = s.Review(t.Context(), "")
	if rejection, ok := errors.AsType[*Rejection](err); !ok || rejection.Hook || strings.Join(rejection.Paths, ",") != "a" {
		t.Fatalf("review: %v", err)
	}
	y.in(s, "echo both >a")
	y.equal("change", y.edits(y.release(s)), "M a,A b,D dir/c,A new,A x.cache")
}

func TestScratch(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task("echo work >a; git commit -qam Work; echo more >b; touch new")
	const state = "git status --short; git rev-parse HEAD; cat a b dir/c; echo *; find b -mtime +1"
	y.in(s, "touch -t 200001010000 b") // a file that the check leaves alone is not written again
	before, failure := y.in(s, state), errors.New("check failed")
	err := s.Scratch(t.Context(), func() error {
		y.in(s, "echo check >a; rm -r new dir; mkdir out; touch out/x report; echo report >>.gitignore; git add -A; git commit -qm Check")
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("scratch: %v", err)
	}
	y.equal("state", y.in(s, state), before)
	y.in(s, "touch later")
	y.equal("change", y.edits(y.release(s)), "M a,M b,A later,A new")
}

func TestScratchThatWritesOnlyIgnoredFilesLooksAtNoOthers(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	lease, calls := y.spiedLease()
	s, err := y.pool.Acquire(t.Context(), lease)
	y.ok(err)
	y.in(s, "echo work >a; rm b")
	calls()
	y.ok(s.Scratch(t.Context(), func() error { y.in(s, "touch built.cache"); return nil }))
	y.equal("change", y.edits(y.release(s)), "M a,D b")
	for _, call := range calls() {
		if call != "update-index" && call != "add" {
			t.Errorf("git %s ran", call)
		}
	}
}

func TestScratchLeavesNoPinOfItsOwn(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	undone, clean := y.task("touch new"), y.task("true")
	y.ok(undone.Scratch(t.Context(), func() error { return nil }))
	y.in(undone, "rm new")
	y.release(undone)
	y.ok(clean.Scratch(t.Context(), func() error {
		y.in(clean, "touch report")
		return errors.Join(openYard(t, y.Repo, y.pool.dir).pool.Recover(t.Context())...)
	}))
	y.equal("pins", y.Git("for-each-ref", "refs/coppice"), "")
}

func TestMoveIfClean(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	y.setup = Setup{Command: "cat a >>runs.cache", Inputs: []string{"a"}}
	clean, dirty := y.task(`touch "$TMPDIR/mine"`), y.task("touch new")
	tip := y.Commit("User", map[string]string{"a": "user\n"})
	if moved, err := dirty.MoveIfClean(t.Context(), tip); moved || err != nil {
		t.Errorf("move with edits: %v, %v", moved, err)
	}
	if moved, err := clean.MoveIfClean(t.Context(), tip); !moved || err != nil {
		t.Errorf("move: %v, %v", moved, err)
	}
	y.equal("setup runs", y.in(clean, `cat runs.cache; ls "$TMPDIR"; touch later`), "a\nuser\nmine")
	c := y.release(clean)
	y.equal("change", y.edits(c)+" on "+c.Base, "A later on "+tip)
	y.equal("change", y.edits(y.release(dirty)), "A new")
}

func TestMoveIfCleanThenDeleteWhatItBrought(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task("true")
	_, err := s.MoveIfClean(t.Context(), y.Commit("User", map[string]string{"new": "", "sub/new": ""}))
	y.ok(err)
	y.in(s, "rm -r new sub")
	y.equal("change", y.edits(y.release(s)), "D new,D sub/new")
	y.equal("next use", y.in(y.task("true"), "git status --short"), "")
}

func TestASnapshotThatGitHasPrunedIsTakenAgain(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	s := y.task(`echo 1 >>a`)
	for _, edit := range []string{"true", "true", "echo 2 >>b", "true"} {
		y.in(s, edit)
		c, err := s.Snapshot(t.Context(), "")
		y.ok(err)
		y.Git("show", c.Commit)
		y.Git("prune")
	}
	y.equal("change", y.edits(y.release(s)), "M a,M b")
}
