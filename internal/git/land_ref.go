package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"coppice/internal/killpoint"
	"coppice/internal/proc"
)

// BranchMove is a compare-and-swap of a branch.
type BranchMove struct {
	Branch string `json:"branch"`
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason"` // for the reflog
}

// MoveBranch locks the branch, calls whileHeld, and moves the branch if that
// succeeds. It returns ErrMoved or an *Obstacle if the lock cannot be had.
// Should this process die, git sees its input end and lets go of the lock.
func (r Repo) MoveBranch(ctx context.Context, m BranchMove, whileHeld func() error) error {
	gitIn, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = requests.Close() }()
	answers, gitOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, gitIn.Close())
	}
	defer func() { _ = answers.Close() }()

	stderr := proc.NewOutput(8 << 10)
	cmd := r.command(call{args: []string{"update-ref", "-m", m.Reason, "-z", "--stdin"}, durable: true})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = gitIn, gitOut, stderr
	killpoint.Reach("before-hold-ref")
	process, err := r.launcher.Start(ctx, cmd)
	_, _ = gitIn.Close(), gitOut.Close() // git has its own copies
	if err != nil {
		return err
	}

	lines := bufio.NewScanner(answers)
	ask := func(want string, fields ...string) bool {
		_, _ = requests.WriteString(joinZ(fields)) // if git is gone, its exit says why
		for lines.Scan() {
			if lines.Text() == want {
				return true
			}
		}
		return false
	}
	var heldErr error
	if ask("prepare: ok", "start", "update refs/heads/"+m.Branch, m.To, m.From, "prepare") {
		killpoint.Reach("after-hold-ref")
		if heldErr = whileHeld(); heldErr == nil {
			killpoint.Reach("before-move-ref")
			ask("commit: ok", "commit")
			killpoint.Reach("after-move-ref")
		}
	}
	_ = requests.Close()
	err = classify("update-ref", process.Wait(), stderr.String())
	if said(err, refMoved) {
		return fmt.Errorf("%w: %w", ErrMoved, err)
	}
	return cmp.Or(heldErr, lockAsObstacle(err))
}

// CheckComplete fails if an object that to adds to from is missing, as after
// a `git gc --prune=now` that ran before to was pinned.
func (r Repo) CheckComplete(ctx context.Context, from, to string) error {
	_, err := r.run(ctx, "rev-list", "--objects", "--quiet", "--missing=allow-promisor", to, "^"+from, "--")
	return err
}

// HasHeld reports whether ref contains commit, or pointed at it lately and was moved back.
func (r Repo) HasHeld(ctx context.Context, ref, commit string) (bool, error) {
	tip, err := r.ReadRef(ctx, ref)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if contains, err := r.IsAncestor(ctx, commit, tip); contains || err != nil {
		return contains, err
	}
	reflog, err := r.run(ctx, "rev-list", "--walk-reflogs", "--max-count=1000", ref, "--")
	return strings.Contains(reflog, commit), err
}
