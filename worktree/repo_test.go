package worktree

import (
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

func TestOpenRefuses(t *testing.T) {
	t.Parallel()
	user := gittest.New(t, nil)
	outside := user.At(filepath.Dir(user.Dir))
	outside.Git("init", "-q", "empty")
	outside.Write("old/git", "#!/bin/sh\necho git version 2.37.1 '(Apple Git-137)'")
	for _, tc := range []struct{ dir, env, want string }{
		{"repo", "PATH=", "install git"},
		{"repo", "PATH=" + outside.Dir + "/old", "2.37.1 (Apple Git-137) is too old"},
		{"home", "GIT_CEILING_DIRECTORIES=" + outside.Dir, "is not a git repository"},
		{"empty", "A=", "no commit yet"},
		{"missing", "A=", "no such file"},
	} {
		_, err := Open(t.Context(), filepath.Join(outside.Dir, tc.dir), append([]string{"PATH=" + proc.Getenv(user.Env, "PATH")}, tc.env))
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("open %s with %s: %v", tc.dir, tc.env, err)
		}
	}
}
