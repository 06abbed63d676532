package repository

import (
	"testing"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

func TestReopenAgreesWithOpenOrDeclines(t *testing.T) {
	t.Parallel()
	for script, serves := range map[string]bool{
		"true": true, "git config core.bare true": false, "git config core.worktree ../sub": false,
		"git config extensions.worktreeConfig true": false, "mv .git ../moved; ln -s ../moved .git": false,
	} {
		checkout := gittest.New(t, map[string]string{"sub/a": "a"})
		checkout.Sh(script)
		procs := proc.NewGroup(checkout.Dir)
		opened, err := Open(t.Context(), checkout.Dir, checkout.Env, procs)
		if err != nil {
			t.Fatal(err)
		}
		if again := Reopen(checkout.Dir, checkout.Env, procs); (again != nil) != serves || serves && again.at != opened.at {
			t.Errorf("after %s, Reopen gave %v, and Open %v", script, again, opened.at)
		}
		if Reopen(checkout.Dir+"/sub", checkout.Env, procs) != nil {
			t.Error("Reopen took a folder for a checkout")
		}
	}
}
