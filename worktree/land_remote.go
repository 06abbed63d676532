package worktree

import (
	"errors"
	"fmt"

	"coppice/internal/git"
	"coppice/internal/sandbox"
)

// push moves the remote's branch, and then the local one if that is safe.
func (b *batch) push(m git.BranchMove, entries []*entry) error {
	if err := b.user.git().AsUser().PushBranch(b.ctx, b.target.Remote, m.To, m.Branch); err != nil {
		if err := b.checkFailedPush(m, err); err != nil {
			return err
		}
	}
	if b.checkTip() == nil {
		_ = b.user.git().SwapRef(b.ctx, b.target.ref(), m.To, m.From) // git did not track it; failing that, the next fetch will
	}
	if err := b.follow(m); err != nil {
		text := fmt.Sprintf("landed on %s, but the local %s was left as it is: %v", sandbox.WithoutLogins(b.target.Remote), m.Branch, err)
		b.report(entries, Progress{Kind: Note, Text: text})
	}
	return nil
}

// checkFailedPush asks the remote what happened: the push may have arrived
// although its answer was lost, or a colleague may have been quicker.
func (b *batch) checkFailedPush(m git.BranchMove, pushErr error) error {
	if err := b.user.git().Fetch(b.ctx, b.target.Remote, b.target.Branch); err != nil {
		if !errors.Is(pushErr, git.ErrRefused) {
			pushErr = fmt.Errorf("%w\nwhether the push arrived could not be checked", pushErr)
		}
		return git.AsRemoteError(b.ctx, b.target.Remote, b.target.Branch, pushErr)
	}
	tip, err := b.user.Tip(b.ctx, b.target)
	if err != nil {
		return err
	}
	if tip == m.From {
		return git.AsRemoteError(b.ctx, b.target.Remote, b.target.Branch, pushErr)
	}
	if arrived, err := b.user.git().IsAncestor(b.ctx, m.To, tip); arrived || err != nil {
		return err
	}
	return git.ErrMoved
}

// follow fast-forwards the local branch, if there is one, to what was pushed.
func (b *batch) follow(m git.BranchMove) (err error) {
	if m.From, err = b.user.Tip(b.ctx, Target{Branch: m.Branch}); errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if behind, err := b.user.git().IsAncestor(b.ctx, m.From, m.To); err != nil {
		return err
	} else if !behind {
		return errors.New("it has commits that the remote lacks; run `git pull --rebase`")
	}
	return b.lander.move(b.ctx, b.user.git(), m)
}
