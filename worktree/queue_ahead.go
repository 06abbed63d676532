package worktree

import (
	"context"
	"maps"
	"slices"
	"time"
)

// aheadEvery is how often a lane whose gate is running stacks what has arrived. A quicker gate is simply waited for.
const aheadEvery = 200 * time.Millisecond

// prospect is a batch that is stacked, and perhaps under test, on a stack that
// has yet to land. It decides nothing. It only leaves layers in its entries and a
// verdict in memory, which its own turn finds if the target does move to its tip.
type prospect struct {
	*batch
	stack *stack
	// seen holds the entries of the stack, and those that did not merge cleanly.
	seen map[*entry]bool
	// These are unset until its gate starts, after which it takes no more entries.
	top    string
	cancel context.CancelFunc
	tested chan struct{}
}

// testAhead is testStack for a stack that is all of its batch. Meanwhile it prepares the batches after it.
func (b *batch) testAhead(s *stack) (run gateRun, err error) {
	if b.prepared != nil && b.prepared.top != s.top().commit {
		b.dropPrepared()
	}
	ended, earlier := make(chan struct{}), b.prepared
	b.prepared = nil
	go func() {
		defer close(ended)
		if earlier != nil {
			<-earlier.tested
		}
		run, err = b.testStack(s, false)
	}()
	ticker := time.NewTicker(aheadEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			if err != nil || !run.green {
				b.dropAhead()
			}
			return run, err
		case <-ticker.C:
			b.lookAhead(s.top().commit, ended)
		}
	}
}

func (b *batch) lookAhead(top string, ended <-chan struct{}) {
	arrivals := b.arrivals()
	if n := len(b.ahead); len(arrivals) > 0 && (n == 0 || b.ahead[n-1].tested != nil) {
		if n > 0 {
			top = b.ahead[n-1].top
		}
		next := newBatch(b.lane, arrivals)
		next.tip = top
		b.ahead = append(b.ahead, &prospect{batch: next, stack: newStack(top), seen: map[*entry]bool{}})
	}
	if len(b.ahead) == 0 {
		return
	}
	last := b.ahead[len(b.ahead)-1]
	if last.tested != nil {
		return
	}
	last.add(arrivals, ended)
	if len(last.stack.entries) > 0 && b.pinAhead(last.stack.top().commit) == nil && len(b.ahead) < b.gate.Parallel {
		last.startGate()
	}
}

// arrivals returns the waiting entries that could share b's gate, and that nothing has been done about.
func (b *batch) arrivals() []*entry {
	seen := map[*entry]bool{}
	for _, e := range b.entries {
		seen[e] = true
	}
	for _, p := range b.ahead {
		maps.Copy(seen, p.seen)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.waiting), func(e *entry) bool {
		return seen[e] || e.gone() || e.gateKey != b.entries[0].gateKey || e.blocked() || e.failures > 0 || e.MayHaveLanded
	})
}

// add stacks entries until the gate under it has ended. Those that conflict wait for a later batch.
func (p *prospect) add(entries []*entry, ended <-chan struct{}) {
	p.gate.Regenerate = nil // that takes a slot, and time
	for i, e := range entries {
		select {
		case <-ended:
			return
		default:
		}
		if p.seen[e] = true; p.extend(p.stack, entries[i:]) != nil || e.layer.commit == "" {
			e.layer = layer{}
		}
	}
}

func (p *prospect) startGate() {
	var err error
	if p.stack.edits, err = p.user.git().Edits(p.ctx, p.tip, p.stack.top().commit); err != nil {
		return
	}
	// The entries' layers stay the lane's, so the trial is made here.
	t := p.stack.trial()
	p.until, p.cancel = context.WithCancel(p.ctx)
	p.top, p.tested = t.commit, make(chan struct{})
	go func() {
		defer close(p.tested)
		defer p.cancel()
		_, _ = p.test(t, false) // without a verdict, its own turn runs the gate
	}()
}

func (p *prospect) stop() {
	if p.tested != nil {
		p.cancel()
		<-p.tested
	}
}

// takeAhead narrows b to the first prospect, if that still stands and has been tested. Any other start voids them all.
func (b *batch) takeAhead() {
	if len(b.ahead) == 0 {
		return
	}
	first, waiting := b.ahead[0], map[*entry]bool{}
	for _, e := range b.entries {
		waiting[e] = true
	}
	if first.tested == nil || first.tip != b.tip || slices.ContainsFunc(first.stack.entries, func(e *entry) bool { return !waiting[e] }) {
		b.dropAhead()
		return
	}
	// Those that it passed over come last, so that they are not put off for ever.
	rest := slices.DeleteFunc(slices.Clone(b.entries), func(e *entry) bool { return !first.seen[e] || slices.Contains(first.stack.entries, e) })
	b.entries, b.prepared, b.ahead = slices.Concat(first.stack.entries, rest), first, b.ahead[1:]
}

// dropPrepared gives up the test that was begun for b, if b has not used it, and all that stands on it.
func (b *batch) dropPrepared() {
	if b.prepared != nil {
		b.prepared.stop()
		b.prepared = nil
		b.dropAhead()
	}
}

func (l *lane) dropAhead() {
	for _, p := range l.ahead {
		p.stop()
	}
	l.ahead = nil
}

// pinAhead keeps the prospects from git gc, by the top of the last.
func (l *lane) pinAhead(commit string) error {
	if l.pinnedAhead == commit {
		return nil
	}
	err := l.repo.Pin(l.ctx, l.pinName()+aheadSuffix, commit)
	if err == nil {
		l.pinnedAhead = commit
	}
	return err
}

const aheadSuffix = "-ahead"
