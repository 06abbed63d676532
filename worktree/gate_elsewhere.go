package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Trial is one run of a gate, for another machine to carry out.
type Trial struct {
	Commit string `json:"commit"`
	// Base is the target's tip, and Changed the paths in which Commit differs from it.
	Base    string   `json:"base"`
	Changed []string `json:"changed"`
	// ByModel says that Commit holds a model's unlanded change.
	ByModel bool `json:"by_model"`
}

// TrialResult says how a Trial went.
type TrialResult struct {
	// Tree is the one that was tested.
	Tree string `json:"tree"`
	// Failure is "" if the gate passed. InSetup says that its command was never reached.
	Failure string `json:"failure"`
	InSetup bool   `json:"in_setup"`
}

// Judge runs gates on other machines.
type Judge interface {
	// Try writes the gate's output to log. An error says nothing about the commit.
	Try(ctx context.Context, gate Gate, t Trial, log io.Writer, note func(string)) (TrialResult, error)
}

// Try runs a gate on a trial in one of the pool's gate slots.
func (p *Pool) Try(ctx context.Context, gate Gate, t Trial, log io.Writer) (result TrialResult, err error) {
	b := &batch{lane: &lane{Queue: &Queue{repo: p.repo, pool: p}}, gate: gate, tip: t.Base}
	if result.Tree, err = p.repo.git().TreeOf(ctx, t.Commit); err != nil {
		return TrialResult{}, err
	}
	err = b.inGateSlot(ctx, t.Commit, nil, log, func(slot *Slot) error { return b.execute(ctx, slot, trial{changed: t.Changed}, log) })
	headline, failed := b.describeFailure("the gate", err)
	if !failed || ctx.Err() != nil {
		return result, errors.Join(err, ctx.Err())
	}
	result.Failure = headline
	_, result.InSetup = errors.AsType[*SetupError](err)
	return result, nil
}

// failedElsewhere is the Failure of a TrialResult.
type failedElsewhere string

func (f failedElsewhere) Error() string { return string(f) }

// try runs the gate here, or has its Judge do so.
func (b *batch) try(ctx context.Context, t trial, log io.Writer) error {
	if b.gate.Judge == nil {
		return b.inGateSlot(ctx, t.commit, t.entries, log, func(slot *Slot) error { return b.execute(ctx, slot, t, log) })
	}
	away := Trial{Commit: t.commit, Base: b.tip, Changed: t.changed}
	for _, e := range b.entries {
		away.ByModel = away.ByModel || e.ByModel
	}
	result, err := b.gate.Judge.Try(ctx, b.gate, away, log, func(text string) { b.report(t.entries, Progress{Kind: Note, Text: text}) })
	switch {
	case err != nil:
		return err
	case result.Tree != t.tree:
		return fmt.Errorf("a worker tested the tree %.64q in place of %s", result.Tree, t.tree)
	case result.InSetup:
		return &SetupError{Output: result.Failure}
	case result.Failure != "":
		return failedElsewhere(result.Failure)
	}
	return nil
}
