package loop

import (
	"context"
	"errors"
	"fmt"

	"coppice/agents/internal/history"
)

// ErrStuck is returned for an agent that went on repeating a failing call after it was told.
var ErrStuck = errors.New("the agent is stuck")

const tellAt, stopAt = 3, 6

// repeats counts the turns in a row that made the same calls, all in vain.
type repeats struct {
	calls string
	count int
}

func (l *Loop) checkRepeats(ctx context.Context) error {
	calls := l.History.FailedCalls()
	if calls == "" || calls != l.repeats.calls {
		l.repeats = repeats{calls: calls}
	}
	switch l.repeats.count++; l.repeats.count {
	case tellAt:
		return l.History.Append(ctx, history.Notice(fmt.Sprintf("The same call has now failed %d times in a row. "+
			"Try another way, or finish and report what is in your way. At %d times you will be stopped.", tellAt, stopAt)))
	case stopAt:
		return fmt.Errorf("%w: %s failed %d times in a row", ErrStuck, l.History.LastReply().Calls()[0].Label(l.Folder), stopAt)
	}
	return nil
}
