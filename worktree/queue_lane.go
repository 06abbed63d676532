package worktree

import (
	"errors"
	"slices"
	"time"

	"coppice/internal/git"
)

const (
	// stackPins holds one pin a target, on the stack under test.
	stackPins = "queue/"
	// maxFailures is how often git or the disk may fail a change before it is Broken.
	maxFailures = 4
)

// lane is the goroutine that owns one target. It exists only while there is work.
type lane struct {
	*Queue
	target  Target
	wake    chan struct{}
	waiting []*entry // guarded by Queue.mu
	pinned  string
	// ahead holds the batches to come, each stacked on the one before.
	ahead       []*prospect
	pinnedAhead string
}

func (l *lane) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *lane) run() {
	defer l.dropAhead()
	for l.ctx.Err() == nil {
		entries, retryAt := l.nextBatch()
		if len(entries) == 0 {
			l.dropAhead()
		}
		switch {
		case len(entries) > 0:
			l.settle(entries)
		case !retryAt.IsZero():
			select {
			case <-l.ctx.Done():
			case <-l.wake:
			case <-time.After(time.Until(retryAt)):
			}
		case l.pinned != "":
			_ = l.repo.Unpin(l.ctx, []string{l.pinName(), l.pinName() + aheadSuffix}) // a pin left over only holds garbage
			l.pinned, l.pinnedAhead = "", ""
		case l.retire():
			return
		}
	}
}

// nextBatch returns the oldest change that is due and those that can go with it,
// or else when one will be due. Blocked changes keep apart, so as to hold up no others.
func (l *lane) nextBatch() (entries []*entry, retryAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting = slices.DeleteFunc(l.waiting, (*entry).gone); len(l.waiting) == 0 {
		return nil, time.Time{}
	}
	now := time.Now()
	due := func(e *entry) bool { return !e.notBefore.After(now) }
	oldest := slices.IndexFunc(l.waiting, due)
	if oldest < 0 {
		return nil, slices.MinFunc(l.waiting, func(a, b *entry) int { return a.notBefore.Compare(b.notBefore) }).notBefore
	}
	first := l.waiting[oldest]
	for _, e := range l.waiting {
		if e.gateKey == first.gateKey && e.blocked() == first.blocked() && (due(e) || e.blocked() && e.failures == 0) {
			entries = append(entries, e)
		}
	}
	return entries, time.Time{}
}

func (l *lane) retire() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) > 0 {
		return false
	}
	delete(l.lanes, l.target)
	return true
}

// settle works on a batch. What gets no outcome stays in the lane for the next.
func (l *lane) settle(entries []*entry) {
	err := newBatch(l, entries).settle()
	if err != nil {
		l.dropAhead()
	}
	remote, unreachable := errors.AsType[*git.RemoteError](err)
	switch {
	case err == nil, l.ctx.Err() != nil, errors.Is(err, errWithdrawn), errors.Is(err, errBlocked), errors.Is(err, git.ErrMoved):
	case unreachable:
		l.decide(Outcome{Verdict: RemoteRefused, Detail: remote.Error()}, entries...)
	default:
		l.setBack(err, entries...)
	}
}

// setBack has entries tried again from nothing, after a pause, or gives them up.
func (l *lane) setBack(err error, entries ...*entry) {
	var broken []*entry
	now := time.Now()
	for _, e := range entries {
		e.layer, e.MayHaveLanded = layer{}, true
		e.notBefore = now.Add(l.pause << e.failures)
		if e.failures++; e.failures >= maxFailures {
			broken = append(broken, e)
		}
	}
	l.decide(Outcome{Verdict: Broken, Detail: err.Error()}, broken...)
}

// block sets entries aside for a while, and reports a reason that is new.
func (l *lane) block(entries []*entry, why string, pause time.Duration) {
	var news []*entry
	retryAt := time.Now().Add(pause)
	for _, e := range entries {
		if e.blockedBy != why {
			news = append(news, e)
		}
		e.blockedBy, e.notBefore = why, retryAt
	}
	if len(news) > 0 {
		l.report(news, Progress{Kind: Blocked, Text: why})
	}
}

func (l *lane) unblock(entries []*entry) {
	var news []*entry
	for _, e := range entries {
		if e.blocked() {
			e.blockedBy, news = "", append(news, e)
		}
	}
	if len(news) > 0 {
		l.report(news, Progress{Kind: Unblocked})
	}
}

func (e *entry) blocked() bool { return e.blockedBy != "" }

// pin keeps a stack from git gc.
func (l *lane) pin(commit string) error {
	if l.pinned == commit {
		return nil
	}
	if err := l.repo.Pin(l.ctx, l.pinName(), commit); err != nil {
		return err
	}
	l.pinned = commit
	return nil
}

func (l *lane) pinName() string { return stackPins + git.Digest(l.target.Remote, l.target.Branch) }
