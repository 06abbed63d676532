package worktree

import (
	"context"
	"fmt"
	"time"

	"coppice/internal/git"
	"coppice/internal/proc"
)

// signTimeout bounds the wait for one signature, which may need a passphrase or a touch.
const signTimeout = time.Minute

// land is the only way by which a target moves: from the tip that s was tested
// on to the tree that was tested. It returns git.ErrMoved if the tip is another by now.
func (b *batch) land(s *stack) error {
	commits, err := b.sign(s)
	if err != nil {
		return err
	}
	move := git.BranchMove{
		Branch: b.target.Branch, From: b.tip, To: commits[len(commits)-1],
		Reason: "coppice: land " + trailerValue(s.entries[0].Task),
	}
	if more := len(commits) - 1; more > 0 {
		move.Reason += fmt.Sprintf(" and %d more", more)
	}
	if err := b.pin(move.To); err != nil {
		return err
	}
	if err := b.user.git().CheckComplete(b.ctx, move.From, move.To); err != nil {
		return fmt.Errorf("check the stack: %w", err)
	}
	if b.target.Remote != "" && b.gate.Command != "" {
		// A push would also succeed on a tip that was rewound, and bring back what was dropped.
		if err := b.user.git().Fetch(b.ctx, b.target.Remote, b.target.Branch); err != nil {
			return err
		}
		if err := b.checkTip(); err != nil {
			return err
		}
	}

	if may := b.events.MayLand; may != nil {
		if err := may(b.ctx, b.target, s.top().commit); err != nil {
			return err
		}
	}
	vacate, err := b.occupy(s.entries, nil)
	if err != nil {
		return err
	}
	if b.target.Remote == "" {
		err = b.lander.move(b.ctx, b.user.git(), move)
	} else {
		err = b.push(move, s.entries)
	}
	if err != nil {
		vacate()
		return fmt.Errorf("land on %s: %w", b.target.Branch, err)
	}
	outcomes := b.conclude(s.entries, func(i int) Outcome { return Outcome{Verdict: Landed, Commit: commits[i]} })
	vacate()
	b.tip = move.To
	b.unblock(s.entries)
	b.deliver(outcomes)
	return nil
}

// sign returns the commits to land: the stack's own, or signed ones with the same trees.
func (b *batch) sign(s *stack) ([]string, error) {
	commits := make([]string, len(s.entries))
	for i, e := range s.entries {
		commits[i] = e.layer.commit
	}
	if wanted, err := b.user.git().ConfigBool(b.ctx, "commit.gpgSign"); err != nil || !wanted {
		return commits, err
	}
	return commits, b.interruptibly(s.entries, func(ctx context.Context) (err error) {
		parent := b.tip
		for i, e := range s.entries {
			if commits[i], err = b.signOne(ctx, e.newCommit(parent, e.layer.tree)); err != nil {
				return err
			}
			parent = commits[i]
		}
		return nil
	})
}

func (b *batch) signOne(ctx context.Context, commit git.NewCommit) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, signTimeout, fmt.Errorf("%w: %w", git.ErrSigning, proc.ErrTimeout))
	defer cancel()
	commit.Sign = true
	return b.user.git().CommitTree(ctx, commit)
}
