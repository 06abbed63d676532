package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"coppice/internal/git"
	"coppice/internal/proc"
)

// moveTimeout bounds a move, which nothing else may cut short. Filters such as LFS may use the network.
const moveTimeout = 15 * time.Minute

// lander moves local branches together with the checkouts that are on them.
type lander struct {
	dir   string     // of intents
	slots string     // worktrees in here are not the user's
	mu    sync.Mutex // one move at a time
}

// check returns a *git.Obstacle if edits could not land on branch now.
func (l *lander) check(ctx context.Context, g git.Repo, branch string, edits []git.Edit) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.inspect(ctx, g, branch, edits)
	return err
}

func (l *lander) inspect(ctx context.Context, g git.Repo, branch string, edits []git.Edit) ([]git.Holder, error) {
	holders, err := g.Holders(ctx, branch, l.slots)
	if err != nil {
		return nil, err
	}
	if err := g.AwaitLocks(branch, holders); err != nil {
		return nil, err
	}
	if err := l.undo(ctx, g, l.intentFile(branch)+abandoned); err != nil {
		return nil, err
	}
	for _, holder := range holders {
		if err := holder.CheckClear(ctx, edits); err != nil {
			return nil, err
		}
	}
	return holders, nil
}

// move carries out m. It returns git.ErrMoved or a *git.Obstacle with nothing
// changed, and after any other error takes back what it can.
func (l *lander) move(ctx context.Context, g git.Repo, m git.BranchMove) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), moveTimeout, proc.ErrTimeout)
	defer cancel()

	if tip, err := g.ReadRef(ctx, git.BranchPrefix+m.Branch); err != nil {
		return err
	} else if tip != m.From {
		return git.ErrMoved
	}
	edits, err := g.Edits(ctx, m.From, m.To)
	if err != nil {
		return err
	}
	holders, err := l.inspect(ctx, g, m.Branch, edits)
	if err != nil {
		return err
	}
	if err := l.record(m, holders); err != nil {
		return fmt.Errorf("record the landing: %w", err)
	}
	touched, err := l.advance(ctx, g, m, holders)
	if err == nil || !touched {
		return errors.Join(err, forgetIntent(l.intentFile(m.Branch)))
	}
	return errors.Join(err, l.abandon(context.WithoutCancel(ctx), g, l.intentFile(m.Branch)))
}

// advance updates the files while it holds the branch, and reports whether it may have written any.
func (l *lander) advance(ctx context.Context, g git.Repo, m git.BranchMove, holders []git.Holder) (touched bool, err error) {
	mover := g
	if len(holders) > 0 {
		mover = holders[0].Repo // so that git also locks that HEAD, and writes its reflog
	}
	err = mover.MoveBranch(ctx, m, func() error {
		now, err := g.Holders(ctx, m.Branch, l.slots)
		if err != nil {
			return err
		}
		if !slices.Equal(holderNames(now), holderNames(holders)) {
			return git.ErrMoved // the user has switched branch
		}
		for _, holder := range holders {
			err := holder.Advance(ctx, m.From, m.To)
			_, refused := errors.AsType[*git.Obstacle](err)
			if touched = touched || !refused; err != nil {
				return err
			}
		}
		return nil
	})
	return touched, err
}

func holderNames(holders []git.Holder) []string {
	names := make([]string, len(holders))
	for i, holder := range holders {
		names[i] = holder.Name
	}
	return names
}
