package repository

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
	"coppice/worktree"
)

// twoClones returns a repository with a large old file, and a clone that shares no object with it.
func twoClones(t *testing.T, initFlags ...string) (from, to *gittest.Repo, sender, receiver *Repo) {
	t.Helper()
	old := make([]byte, 100<<10)
	_, _ = rand.Read(old)
	from = gittest.New(t, map[string]string{"old": string(old)}, initFlags...)
	to = from.At(filepath.Join(filepath.Dir(from.Dir), "clone"))
	from.Git("clone", "-q", "--no-local", ".", to.Dir)
	open := func(r *gittest.Repo) *Repo {
		repo, err := Open(t.Context(), r.Dir, r.Env, proc.NewGroup(r.Dir))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(repo.Close)
		return repo
	}
	return from, to, open(from), open(to)
}

func bundleOf(t *testing.T, r *Repo, commit string, have ...string) []byte {
	t.Helper()
	var bundle bytes.Buffer
	if _, err := r.WriteBundle(t.Context(), &bundle, commit, have); err != nil {
		t.Fatal(err)
	}
	return bundle.Bytes()
}

func TestBundleCarriesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	for format, count := range map[string]int{"sha1": 150, "sha256": 1} {
		from, to, sender, receiver := twoClones(t, "--object-format="+format)
		to.Commit("Unknown to the sender", nil)
		files := map[string]string{}
		for i := range count {
			files[fmt.Sprint("new", i)] = fmt.Sprint(i)
		}
		commit := from.Commit("New", files)
		have, err := receiver.Landmarks(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		bundle := bundleOf(t, sender, commit, have...)
		if len(bundle) > 20<<10 {
			t.Errorf("%s: the bundle has %d bytes", format, len(bundle))
		}
		to.Write("../file.bundle", string(bundle))
		to.Git("bundle", "verify", "-q", "../file.bundle")
		if err := receiver.ReadBundle(t.Context(), bytes.NewReader(bundle), commit); err != nil {
			t.Fatal(err)
		}
		if got := to.Git("show", commit+":new0"); got != "0" {
			t.Errorf("%s: the file holds %q", format, got)
		}
		if again := bundleOf(t, sender, commit, commit); len(again) > 0 {
			t.Errorf("%s: %d bytes were sent twice", format, len(again))
		}
		if _, err := sender.WriteBundle(t.Context(), &bytes.Buffer{}, to.Git("rev-parse", "HEAD"), nil); err == nil {
			t.Errorf("%s: a commit that is missing was bundled", format)
		}
	}
}

func TestBadChangesAreRefusedOnArrival(t *testing.T) {
	t.Parallel()
	from, _, sender, receiver := twoClones(t)
	base := from.Git("rev-parse", "HEAD")
	first := from.Commit("First", map[string]string{"a": strings.Repeat("a\n", 100)})
	second := from.Commit("Second", map[string]string{"b": "b"})
	hook := from.Sh(`git commit-tree -m Hook -p ` + base + ` $(printf '040000 tree %s\t.git\n' $(git rev-parse HEAD^{tree}) | git mktree)`)
	aside := from.Git("commit-tree", "-m", "Aside", "-p", base, "HEAD^{tree}")
	good := bundleOf(t, sender, first, base)
	if err := receiver.ReadUntrusted(t.Context(), bytes.NewReader(bundleOf(t, sender, hook, base)), hook); err == nil {
		t.Error("a folder named .git was taken in")
	}
	flipped := bytes.Clone(good)
	flipped[len(flipped)-30] ^= 1
	for _, bad := range []struct {
		name   string
		bundle []byte
		worktree.Change
	}{
		{"no bundle", []byte("text\n"), worktree.Change{Commit: first, Base: base}},
		{"an unknown base", bundleOf(t, sender, second, first), worktree.Change{Commit: second, Base: first}},
		{"cut short", good[:len(good)-25], worktree.Change{Commit: first, Base: base}},
		{"a flipped bit", flipped, worktree.Change{Commit: first, Base: base}},
		{"another commit", good, worktree.Change{Commit: second, Base: base}},
		{"a folder named .git", bundleOf(t, sender, hook, base), worktree.Change{Commit: hook, Base: base}},
		{"a base that is no id", good, worktree.Change{Commit: first, Base: "HEAD"}},
		{"a false base", bundleOf(t, sender, aside, base), worktree.Change{Commit: aside, Base: first}},
	} {
		if err := receiver.ReadChange(t.Context(), bytes.NewReader(bad.bundle), bad.Change); err == nil {
			t.Errorf("%s: it was taken", bad.name)
		}
	}
	if err := receiver.ReadChange(t.Context(), bytes.NewReader(good), worktree.Change{Commit: first, Base: base}); err != nil {
		t.Error(err)
	}
}
