package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Obstacle is something of the user's that a landing has to wait for.
type Obstacle struct {
	Why string
	// Paths gives the reason for each path of the landing that is held up. None means all of it.
	Paths map[string]string
}

func (o *Obstacle) Error() string { return o.Why }

// Holder is a worktree that a landing must bring forward.
type Holder struct {
	Checkout
	// Name is its git directory relative to the common one, and so survives a move.
	Name string
}

// Holders returns the worktrees that have branch checked out, other than those
// below the folder except. It returns an *Obstacle while git is at work on the branch.
func (r Repo) Holders(ctx context.Context, branch, except string) ([]Holder, error) {
	linked, err := os.ReadDir(filepath.Join(r.origin.CommonDir, "worktrees"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := []string{"."}
	for _, entry := range linked {
		name := filepath.Join("worktrees", entry.Name())
		if !strings.HasPrefix(readStateFile(r.origin.CommonDir, name+"/gitdir"), except+"/") {
			names = append(names, name)
		}
	}
	var holders []Holder
	for _, name := range names {
		gitDir := filepath.Join(r.origin.CommonDir, name)
		operation, on := operationAway(gitDir, branch), r.isOnBranch(ctx, gitDir, branch)
		if operation == "" && !on {
			continue
		}
		holder, ok, err := r.OpenHolder(ctx, name)
		if err != nil {
			return nil, err
		}
		if !ok || strings.HasPrefix(holder.workTree, except+"/") {
			continue
		}
		if operation == "" {
			operation = operationHere(gitDir)
		}
		if operation != "" {
			return nil, &Obstacle{Why: fmt.Sprintf("%s is in progress on %s in %s; finish or abort it", operation, branch, holder.workTree)}
		}
		holders = append(holders, holder)
	}
	return holders, nil
}

func (r Repo) isOnBranch(ctx context.Context, gitDir, branch string) bool {
	head := readStateFile(gitDir, "HEAD")
	if info, err := os.Lstat(filepath.Join(gitDir, "HEAD")); err == nil && info.Mode().IsRegular() && head != "ref: refs/heads/.invalid" {
		return head == "ref: refs/heads/"+branch
	}
	current, _ := r.Checkout(gitDir, "").Branch(ctx) // a reftable; a git directory that is broken holds nothing
	return current == branch
}

// operationAway names what has left branch and will come back to it.
func operationAway(gitDir, branch string) string {
	for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
		if slices.Contains(strings.Split(readStateFile(gitDir, file), "\n"), "refs/heads/"+branch) {
			return "a rebase"
		}
	}
	if readStateFile(gitDir, "BISECT_START") == branch {
		return "a bisection"
	}
	return ""
}

// operationHere names what has stopped half way on the current branch.
func operationHere(gitDir string) string {
	for _, sign := range [][2]string{
		{"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"},
		{"sequencer", "a cherry-pick or a revert"}, {"rebase-apply", "git am"}, {"rebase-merge", "a rebase"},
	} {
		if exists(filepath.Join(gitDir, sign[0])) {
			return sign[1]
		}
	}
	return ""
}

// OpenHolder finds the files of a worktree. ok is false if it has none: it is
// bare, was deleted, or belongs to the repository that this one was copied from.
func (r Repo) OpenHolder(ctx context.Context, name string) (h Holder, ok bool, err error) {
	gitDir, dir := filepath.Join(r.origin.CommonDir, name), ""
	switch {
	case gitDir == r.origin.GitDir && r.origin.Root != "" && exists(r.origin.Root):
		dir = r.origin.Root
	case name == ".":
		dir, err = r.mainWorkTree(ctx, gitDir)
	default:
		dir = filepath.Dir(resolve(gitDir, readStateFile(gitDir, "gitdir")))
		back := resolve(dir, strings.TrimPrefix(readStateFile(dir, ".git"), "gitdir: "))
		if back, _ = filepath.EvalSymlinks(back); back != gitDir {
			dir = ""
		}
	}
	return Holder{Checkout: r.Checkout(gitDir, dir), Name: name}, dir != "", err
}

func (r Repo) mainWorkTree(ctx context.Context, gitDir string) (string, error) {
	if bare, err := r.ConfigBool(ctx, "core.bare"); bare || err != nil {
		return "", err
	}
	dir, err := r.Config(ctx, "core.worktree")
	switch {
	case err != nil:
		return "", err
	case dir != "":
		return resolve(gitDir, dir), nil
	case filepath.Base(gitDir) == ".git":
		return filepath.Dir(gitDir), nil
	}
	return "", &Obstacle{Why: fmt.Sprintf("%s does not say where its checkout is; set core.worktree in it", gitDir)}
}

// AwaitLocks returns an *Obstacle if a lock that moving branch needs stays held.
func (r Repo) AwaitLocks(branch string, holders []Holder) error {
	// Editors and prompts take the index lock all the time, for a moment.
	const patience, pause = 200 * time.Millisecond, 10 * time.Millisecond
	locks := []string{r.branchLock(branch), filepath.Join(r.gitDir, tableList+".lock")}
	for _, h := range holders {
		locks = append(locks, h.ownLocks()...)
	}
	for waited := time.Duration(0); ; waited += pause {
		held := slices.IndexFunc(locks, exists)
		if held < 0 {
			return nil
		}
		if waited >= patience {
			return lockObstacle(locks[held])
		}
		time.Sleep(pause)
	}
}

func (r Repo) branchLock(branch string) string {
	return filepath.Join(r.gitDir, "refs", "heads", branch+".lock")
}

func (h Holder) ownLocks() []string {
	return []string{filepath.Join(h.gitDir, "index.lock"), filepath.Join(h.gitDir, "HEAD.lock")}
}

func lockObstacle(lock string) *Obstacle {
	return &Obstacle{Why: lock + " exists; if no git command is running, remove it"}
}

// lockAsObstacle turns git's complaint about a lock into an *Obstacle.
func lockAsObstacle(err error) error {
	if failure, ok := errors.AsType[*Error](err); ok && failure.Lock != "" {
		return lockObstacle(failure.Lock)
	}
	return err
}
