package worktree

import (
	"coppice/internal/proc"
	"coppice/worktree/internal/git"
)

// Reopen is Open without a process, and without its checks: the caller must know that they
// have passed. It serves only for the top of an ordinary checkout, and otherwise returns nil.
func Reopen(dir string, env []string, procs *proc.Group) *Repo {
	if g, at, ok := git.Reopen(dir, env, procs); ok {
		return &Repo{git: g, at: at}
	}
	return nil
}
