package worktree

import (
	"context"
	"testing"
)

func TestQueueLandsNothingUntilItMay(t *testing.T) {
	t.Parallel()
	r := newQueueRig(t, "true", fileSet{"a": "a"})
	asked, leave := make(chan struct{}), make(chan error)
	r.queue.events.MayLand = func(context.Context, Target, string) error {
		asked <- struct{}{}
		return <-leave
	}
	start := r.Git("rev-parse", "main")
	s := r.submit(fileSet{"b": "b"})
	for _, answer := range []error{context.DeadlineExceeded, nil} {
		<-asked
		r.expectSh("git rev-parse main", start)
		leave <- answer
	}
	r.expect(s, Landed)
}
