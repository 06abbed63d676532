package repository

import (
	"fmt"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/worktree"
)

// numbered is twenty lines, with replacements as pairs of old and new.
func numbered(replacements ...string) string {
	var text strings.Builder
	for i := 1; i <= 20; i++ {
		fmt.Fprintf(&text, "line %02d\n", i)
	}
	return strings.NewReplacer(replacements...).Replace(text.String())
}

func (r *yard) delta(files fileSet) *Delta {
	r.t.Helper()
	base := r.Git("rev-parse", "main")
	d, err := r.repo.Delta(r.t.Context(), worktree.Change{Commit: r.CommitsOn(base, files)[0], Base: base})
	r.ok(err)
	return d
}

func expectConflicts(t *testing.T, ours, theirs *Delta, want string) {
	t.Helper()
	conflicts, err := ours.Conflicts(t.Context(), theirs)
	if got := fmt.Sprint(conflicts); err != nil || got != want {
		t.Errorf("the conflicts are %s, %v; want %s", got, err, want)
	}
}

func TestConflictsNameEachSidesOwnLines(t *testing.T) {
	t.Parallel()
	r := openYard(t, gittest.New(t, fileSet{"f": numbered(), "image": "\x00a", "lock": numbered(), ".gitattributes": "lock -merge\n"}))
	for name, c := range map[string]struct {
		ours, theirs fileSet
		want         string
		near         bool
	}{
		"apart":          {fileSet{"f": numbered("02", "x")}, fileSet{"f": numbered("15", "y")}, "[]", false},
		"alike":          {fileSet{"f": numbered("02", "x")}, fileSet{"f": numbered("02", "x", "15", "y")}, "[]", false},
		"one line":       {fileSet{"f": numbered("10", "x", "line 01\n", "")}, fileSet{"f": numbered("10", "y\nz", "03", "a\nb")}, "[{f [9] [11-12]}]", true},
		"neighbours":     {fileSet{"f": numbered("10", "x")}, fileSet{"f": numbered("11", "y")}, "[{f [10] [11]}]", true},
		"removed lines":  {fileSet{"f": numbered("line 10\n", "")}, fileSet{"f": numbered("10", "y")}, "[{f [9] [10]}]", true},
		"two places":     {fileSet{"f": numbered("05", "x", "20", "x")}, fileSet{"f": numbered("05", "y", "20", "y")}, "[{f [5 20] [5 20]}]", true},
		"both add":       {fileSet{"new": "a\nb\n"}, fileSet{"new": "c"}, "[{new [1-2] [1]}]", true},
		"deleted":        {fileSet{"f": gittest.Deleted}, fileSet{"f": numbered("10", "y")}, "[{f [] [10]}]", true},
		"renamed":        {fileSet{"f": gittest.Deleted, "g": numbered()}, fileSet{"f": numbered("10", "y")}, "[]", true},
		"binary":         {fileSet{"image": "\x00b"}, fileSet{"image": "\x00c"}, "[{image [] []}]", true},
		"a merge driver": {fileSet{"lock": numbered("02", "x")}, fileSet{"lock": numbered("15", "y")}, "[{lock [2] [15]}]", false},
	} {
		ours, theirs := r.delta(c.ours), r.delta(c.theirs)
		t.Run(name, func(t *testing.T) {
			expectConflicts(t, ours, theirs, c.want)
			if shared, _ := ours.Shared(theirs); len(shared) != 1 || ours.Near(t.Context(), theirs, shared) != c.near {
				t.Errorf("they share %q, and near is not %v", shared, c.near)
			}
		})
	}
}

func TestWhatLandedBetweenTwoBasesIsNeithersWork(t *testing.T) {
	t.Parallel()
	r := openYard(t, gittest.New(t, fileSet{"f": numbered()}))
	early := r.delta(fileSet{"f": numbered("15", "early")})
	tip := r.Commit("Land", fileSet{"f": numbered("02", "landed\nmore")})
	for _, c := range []struct{ file, want, reversed string }{
		{numbered("02", "late\nmore"), "[]", "[]"},
		{numbered("02", "landed\nmore", "15", "late"), "[{f [15] [16]}]", "[{f [16] [15]}]"},
	} {
		late := r.delta(fileSet{"f": c.file})
		expectConflicts(t, early, late, c.want)
		expectConflicts(t, late, early, c.reversed)
	}
	landed, err := r.repo.Since(t.Context(), early.Base, tip)
	if err != nil {
		t.Fatal(err)
	}
	expectConflicts(t, early, landed, "[]")
	r.Git("reset", "--hard", early.Base)
	expectConflicts(t, r.delta(fileSet{"f": numbered("02", "mine")}), landed, "[{f [2] [2-3]}]")
}

func TestTheKeyFollowsOnlySharedFiles(t *testing.T) {
	t.Parallel()
	r := openYard(t, gittest.New(t, fileSet{"f": numbered()}))
	theirs := r.delta(fileSet{"f": "theirs\n"})
	_, first := r.delta(fileSet{"f": "ours\n"}).Shared(theirs)
	_, elsewhere := r.delta(fileSet{"f": "ours\n", "g": "g\n"}).Shared(theirs)
	_, again := r.delta(fileSet{"f": "ours again\n"}).Shared(theirs)
	if first != elsewhere || first == again {
		t.Errorf("the keys are %s, %s and %s", first, elsewhere, again)
	}
}
