package worktree

import (
	"errors"
	"fmt"

	"coppice/internal/git"
)

// layer is a change put on a parent: a commit, or the reason why there is none.
type layer struct {
	parent, commit, tree string
	edits                []git.Edit // from parent to commit
	refusal              Outcome
}

// stack is changes on the target's tip, one commit each, in their entries' layers.
type stack struct {
	tip     string
	entries []*entry
	edits   []git.Edit // of the whole, once it is under test

	touched footprint            // by the entries
	since   map[string]footprint // by the target, since a base
}

func newStack(tip string) *stack {
	return &stack{tip: tip, touched: footprint{}, since: map[string]footprint{}}
}

func (s *stack) top() layer {
	if len(s.entries) == 0 {
		return layer{commit: s.tip}
	}
	return s.entries[len(s.entries)-1].layer
}

func (s *stack) push(e *entry) {
	s.entries = append(s.entries, e)
	s.touched.add(e.layer.edits)
}

// stack puts entries on the tip, in order. One that has no place on the tip
// itself is decided. One that only clashes with those below it, which may yet
// fail, is left for a later batch.
func (b *batch) stack(entries []*entry) (*stack, error) {
	s := newStack(b.tip)
	for i, e := range entries {
		err := b.extend(s, entries[i:])
		if err == nil && e.layer.commit != "" {
			continue
		}
		if err == nil {
			err = b.layerOn(b.tip, e)
		}
		switch {
		case b.ctx.Err() != nil:
			return nil, b.ctx.Err()
		case errors.Is(err, errWithdrawn):
		case err != nil:
			b.setBack(fmt.Errorf("stack the change: %w", err), e)
		case e.layer.commit == "":
			b.decide(e.layer.refusal, e)
		}
	}
	return s, nil
}

// extend puts the first of entries on s, if its layer there has a commit. It may make the layers of others on the way.
func (b *batch) extend(s *stack, entries []*entry) error {
	parent, e := s.top().commit, entries[0]
	if e.layer.parent != parent {
		b.chainDisjoint(s, entries)
	}
	err := b.layerOn(parent, e)
	if err == nil && e.layer.commit != "" {
		s.push(e)
	}
	return err
}

// layerOn makes e.layer the change on parent, unless it is that already.
func (b *batch) layerOn(parent string, e *entry) error {
	if e.layer.parent == parent {
		return nil
	}
	l, err := b.merge(parent, e)
	if err != nil {
		return err
	}
	if len(l.edits) > 0 {
		l.commit, err = b.user.git().CommitNewTree(b.ctx, e.newCommit(parent, l.tree))
	} else if l.refusal.Verdict == 0 {
		l.refusal.Verdict = Empty
	}
	if err == nil {
		l.parent = parent
		e.layer = l
	}
	return err
}

func (b *batch) merge(parent string, e *entry) (layer, error) {
	if e.Change.IsZero() {
		return layer{}, nil
	}
	merged, err := b.user.git().Merge(b.ctx, e.Change.Base, parent, e.Change.Commit)
	if err != nil {
		return layer{}, err
	}
	if len(merged.Conflicts) > 0 {
		merged.Tree, err = b.regenerate(parent, e, merged)
		if conflict, ok := errors.AsType[*conflictError](err); ok {
			return layer{refusal: Outcome{Verdict: Conflicted, Paths: merged.Conflicts, Detail: conflict.detail}}, nil
		} else if err != nil {
			return layer{}, err
		}
	}
	edits, err := b.user.git().Edits(b.ctx, parent, merged.Tree)
	return layer{tree: merged.Tree, edits: edits}, err
}

func (e *entry) newCommit(parent, tree string) git.NewCommit {
	return git.NewCommit{Tree: tree, Parents: []string{parent}, Message: e.commitMessage(), Author: e.Author}
}

// editsOf returns what a change does to its own base.
func (b *batch) editsOf(e *entry) (_ []git.Edit, err error) {
	if e.edits == nil {
		e.edits, err = b.user.git().Edits(b.ctx, e.Change.Base, e.Change.Commit)
	}
	return e.edits, err
}
