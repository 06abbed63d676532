package git

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

func openTestRepo(t *testing.T, user *gittest.Repo) Repo {
	t.Helper()
	r, err := Open(t.Context(), user.Dir, user.Env, proc.NewGroup(user.Dir))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func TestMergeUsesTheRecordedBaseAndDrivers(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, ours, theirs, want string }{
		{"apart", "echo x >a", "echo y >sub/f", "[] a,dropped,sub/f"},
		{"conflict", "echo x >sub/f", "echo y >sub/f", "[sub/f] a,dropped,sub/f"},
		{"deleted and edited", "rm sub/f", "echo y >sub/f", "[sub/f] a,dropped,sub/f"},
		{"dropped commit stays dropped", "git reset -q --hard HEAD~", "touch new", "[] a,new,sub/f"},
		{"union", "echo 'f merge=union' >sub/.gitattributes; echo x >sub/f", "echo y >sub/f", "[] a,dropped,sub/.gitattributes,sub/f"},
		{"driver", "git config merge.mine.driver true; echo '* merge=mine' >.gitattributes; echo x >a", "echo y >a", "[] .gitattributes,a,dropped,sub/f"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			user := gittest.New(t, map[string]string{"a": "a\n", "sub/f": "f\n"})
			base := user.Commit("Base", map[string]string{"dropped": "soon"})
			user.Sh("git switch -q --detach; " + tc.theirs)
			theirs := user.Commit("Theirs", nil)
			user.Sh("git switch -q main; " + tc.ours)
			merged, err := openTestRepo(t, user).Merge(t.Context(), base, user.Commit("Ours", nil), theirs)
			if err != nil {
				t.Fatal(err)
			}
			files := strings.ReplaceAll(user.Git("ls-tree", "-r", "--name-only", merged.Tree), "\n", ",")
			if got := fmt.Sprint(merged.Conflicts, " ", files); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestCommitNewTreeAgreesWithGit(t *testing.T) {
	t.Parallel()
	user := gittest.New(t, map[string]string{"a": "a\n"})
	user.Env = append(user.Env, "GIT_AUTHOR_DATE=1700000000 +0100", "GIT_COMMITTER_DATE=1700000001 -0500")
	r, parent := openTestRepo(t, user), user.Git("rev-parse", "HEAD")
	tree := strings.TrimSpace(user.Sh("touch new; git add new; git write-tree; git reset -q"))
	for author, given := range map[string]string{"One": "", "Two": "Ann <ann@example.com>"} {
		for _, message := range []string{"", "Subject\n\nBody\n\n\n", "nul\x00 é", "Latin \xe9"} {
			r := r.WithEnv(slices.Concat(user.Env, []string{"GIT_AUTHOR_NAME=" + author}))
			commit := NewCommit{Tree: tree, Parents: []string{parent}, Message: message, Author: given}
			got, err := r.CommitNewTree(t.Context(), commit)
			want, wantErr := r.CommitTree(t.Context(), commit)
			if err != nil || wantErr != nil || got != want {
				t.Errorf("%s, %q: got %s, %v; git makes %s, %v", author, message, got, err, want, wantErr)
			}
		}
	}
	user.Git("gc", "-q", "--prune=now")
	if id, err := r.CommitNewTree(t.Context(), NewCommit{Tree: tree, Parents: []string{parent}, Message: "Gone"}); err == nil {
		t.Errorf("made %s of a tree that is gone", id)
	}
}

func TestReadRefFindsPackedRefs(t *testing.T) {
	t.Parallel()
	user := gittest.New(t, map[string]string{"a": "a\n"})
	user.Sh("git branch ma; git commit -q --allow-empty -m Two; git branch moved; git pack-refs --all; git branch -f moved ma")
	r := openTestRepo(t, user)
	for _, ref := range []string{"refs/heads/ma", "refs/heads/main", "refs/heads/moved"} {
		if got, err := r.ReadRef(t.Context(), ref); got != user.Git("rev-parse", ref) {
			t.Errorf("%s: got %s, %v", ref, got, err)
		}
	}
	if _, err := r.ReadRef(t.Context(), "refs/heads/m"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a missing ref gave %v", err)
	}
	user.Write(".git/refs/heads/moved", "") // as after a power cut
	if got, err := r.ReadRef(t.Context(), "refs/heads/moved"); err == nil {
		t.Errorf("a damaged ref gave its older value, %s", got)
	}
}

func TestEditsAgreeWithGit(t *testing.T) {
	t.Parallel()
	user := gittest.New(t, map[string]string{"file": "1", "dir/a": "2", "dir.txt": "3", "mode": "4", "same/x": "5"})
	from := user.Git("rev-parse", "HEAD")
	user.Sh("rm -r file dir; mkdir -p file/deep; touch file/deep/x dir; chmod +x mode; ln -sf mode dir.txt; git clone -q . sub")
	to := user.Commit("Edit", nil)
	r := openTestRepo(t, user)
	want, err := r.diffTree(t.Context(), from, to)
	slices.SortFunc(want, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	got, fastErr := r.WithEnv(nil).Edits(t.Context(), from, to) // without a PATH, only go-git can answer
	if err != nil || fastErr != nil || len(got) != 7 || !slices.Equal(got, want) {
		t.Errorf("got %v, %v\nwant %v, %v", got, fastErr, want, err)
	}
}

func TestCommitTreeIdentityAndSigning(t *testing.T) {
	t.Parallel()
	user := gittest.New(t, nil)
	user.Write("../home/.gitconfig", "[user]\nuseConfigOnly=true\n[gpg]\nprogram=false\n")
	r := openTestRepo(t, user)
	c := NewCommit{Tree: "HEAD^{tree}", Message: "-x", Author: "Ann <ann@example.com>"}
	id, err := r.CommitTree(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	if got := user.Git("log", "--format=%an %ae %cn %s", id); got != "Ann ann@example.com Coppice -x" {
		t.Errorf("got %s", got)
	}
	c.Sign = true
	if _, err := r.CommitTree(t.Context(), c); !errors.Is(err, ErrSigning) {
		t.Errorf("sign: %v", err)
	}
}

func TestCleanEnvCoversGitsOwnList(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(gittest.New(t, nil).Git("rev-parse", "--local-env-vars")) {
		if name != "GIT_CONFIG_COUNT" && len(CleanEnv([]string{name + "=x"})) > 0 {
			t.Errorf("%s is kept", name)
		}
	}
}
