package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"coppice/internal/git"
	"coppice/worktree/internal/culprit"
)

// errBlocked ends a batch whose target cannot move at all for now.
var errBlocked = errors.New("the target is blocked")

// batch is one go at changes with the same target and gate. It is the
// culprit.Bench of their search, which numbers them by their place in entries.
type batch struct {
	*lane
	entries []*entry
	gate    Gate
	user    *Repo // with the gate's environment
	tip     string
	started time.Time

	// prepared is the prospect that b was, until its test. until, for a prospect, ends its gate.
	prepared *prospect
	until    context.Context

	chainFailed bool
	hints       *culprit.Hints // nil until a run is red
	// lastStack and lastTarget are the latest runs with changes and without.
	lastStack, lastTarget gateRun
	redLogs               map[string]string // by tree
}

func newBatch(l *lane, entries []*entry) *batch {
	gate := entries[0].Gate
	return &batch{
		lane: l, entries: entries, gate: gate, user: l.repo.withEnv(gate.Env),
		started: time.Now(), redLogs: map[string]string{},
	}
}

func (b *batch) settle() (err error) {
	if err := b.user.git().Fetch(b.ctx, b.target.Remote, b.target.Branch); err != nil {
		return err
	}
	if b.tip, err = b.user.Tip(b.ctx, b.target); err != nil {
		return fmt.Errorf("read the target: %w", err)
	}
	b.entries = b.withoutLanded()
	b.takeAhead()
	defer b.dropPrepared()
	return culprit.Search(len(b.entries), b)
}

// Try implements culprit.Bench.
func (b *batch) Try(changes []int, fresh bool) (culprit.Result, error) {
	if err := b.checkTip(); err != nil {
		return culprit.Result{}, err
	}
	s, err := b.stack(b.pending(b.pick(changes)))
	if err != nil {
		return culprit.Result{}, err
	}
	if len(s.entries) < len(changes) {
		return b.dropAllBut(changes, s.entries), nil
	}
	green, err := b.testAndLand(s, fresh)
	if obstacle, ok := errors.AsType[*git.Obstacle](err); ok {
		return b.waitFor(obstacle, s, changes)
	} else if errors.Is(err, git.ErrSigning) {
		// Each attempt may ask for a passphrase.
		b.block(b.pending(b.entries), "commit.gpgSign is set, and the landing cannot be signed: "+err.Error(), 20*b.pause)
		return culprit.Result{}, errBlocked
	}
	if err != nil || green {
		return culprit.Result{Green: green}, err
	}
	return culprit.Result{Named: b.named(b.lastStack, changes)}, nil
}

// checkTip saves testing on a tip that someone has already moved.
func (b *batch) checkTip() error {
	tip, err := b.user.Tip(b.ctx, b.target)
	if err == nil && tip != b.tip {
		return git.ErrMoved
	}
	return err
}

func (b *batch) testAndLand(s *stack, fresh bool) (green bool, err error) {
	if s.edits, err = b.user.git().Edits(b.ctx, b.tip, s.top().commit); err != nil {
		return false, err
	}
	if slices.ContainsFunc(s.entries, (*entry).blocked) && b.target.Remote == "" {
		if err := b.lander.check(b.ctx, b.user.git(), b.target.Branch, s.edits); err != nil {
			return false, err
		}
	}
	if err := b.pin(s.top().commit); err != nil {
		return false, err
	}
	if b.gate.Command != "" {
		if !fresh && len(s.entries) == len(b.pending(b.entries)) {
			b.lastStack, err = b.testAhead(s)
		} else {
			b.dropPrepared()
			b.lastStack, err = b.testStack(s, fresh)
		}
		if err != nil || !b.lastStack.green {
			return false, err
		}
	}
	return true, b.land(s)
}

// waitFor blocks the changes that touch what is in the way, and lets the rest go on.
func (b *batch) waitFor(obstacle *git.Obstacle, s *stack, changes []int) (culprit.Result, error) {
	var free []*entry
	for _, e := range s.entries {
		var reasons []string
		for _, edit := range e.layer.edits {
			if why, held := obstacle.Paths[edit.Path]; held {
				reasons = append(reasons, why)
			}
		}
		switch len(reasons) {
		case 0:
			free = append(free, e)
		case 1:
			b.block([]*entry{e}, reasons[0], b.pause)
		default:
			b.block([]*entry{e}, fmt.Sprintf("%s (and %d more)", reasons[0], len(reasons)-1), b.pause)
		}
	}
	if len(free) == len(s.entries) {
		b.block(b.pending(b.entries), obstacle.Why, b.pause)
		return culprit.Result{}, errBlocked
	}
	return b.dropAllBut(changes, free), nil
}

// TryTarget implements culprit.Bench.
func (b *batch) TryTarget(suspect int, fresh bool) (_ culprit.Result, err error) {
	if b.lastTarget, err = b.testTarget(b.entries[suspect], fresh); err != nil || b.lastTarget.green {
		return culprit.Result{Green: b.lastTarget.green}, err
	}
	all := make([]int, len(b.entries))
	for i := range all {
		all[i] = i
	}
	return culprit.Result{Named: b.named(b.lastTarget, all)}, nil
}

// Blame implements culprit.Bench.
func (b *batch) Blame(change int) {
	b.decide(b.lastStack.outcome(GateFailed), b.entries[change])
}

// TargetRed implements culprit.Bench.
func (b *batch) TargetRed(changes []int) {
	if errors.Is(b.checkTip(), git.ErrMoved) {
		return // the next batch takes them, on a tip that may be mended
	}
	verdict := TargetRed
	if b.lastTarget.inSetup {
		verdict = SetupFailed
	}
	b.decide(b.lastTarget.outcome(verdict), b.pick(changes)...)
}

func (b *batch) pick(changes []int) []*entry {
	entries := make([]*entry, len(changes))
	for i, change := range changes {
		entries[i] = b.entries[change]
	}
	return entries
}

// dropAllBut takes changes out of the search. kept is in the order of changes.
func (b *batch) dropAllBut(changes []int, kept []*entry) (result culprit.Result) {
	for _, change := range changes {
		if len(kept) > 0 && kept[0] == b.entries[change] {
			kept = kept[1:]
		} else {
			result.Dropped = append(result.Dropped, change)
		}
	}
	return result
}
