package repository

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

type fileSet = map[string]string

// yard is a user's repository, opened.
type yard struct {
	*gittest.Repo
	t    *testing.T
	repo *Repo
}

var yardFiles = fileSet{"a": "a\n", "b": "b\n", "dir/c": "c\n", ".gitignore": "*.cache\n"}

func newYard(t *testing.T) *yard { return openYard(t, gittest.New(t, yardFiles)) }

func openYard(t *testing.T, user *gittest.Repo) *yard {
	t.Helper()
	y := &yard{Repo: user, t: t}
	var err error
	y.repo, err = Open(t.Context(), user.Dir, user.Env, proc.NewGroup(user.Dir))
	y.ok(err)
	t.Cleanup(y.repo.Close)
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
