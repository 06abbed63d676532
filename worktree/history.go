package worktree

import (
	"context"
	"errors"
	"slices"

	"coppice/internal/git"
)

// Refs under extraPrefix+PIN keep what does not fit in the pinned change.
const (
	extraPrefix   = "refs/coppice-extra/"
	commitsSuffix = "/commits"
)

// history is what a task did with HEAD.
type history struct {
	// base is the commit that the files are an edit of.
	base string
	// message joins those of the task's commits.
	message string
	// made lists every commit of the task's, also those it reset or amended.
	made []string
	// leftBehind lists the lines of commits that the task switched away from and did not delete.
	leftBehind []Change
}

func (s *Slot) readHistory(ctx context.Context) (h history, err error) {
	h.base = s.Base()
	admin, g := s.site.admin, s.checkout("")
	if !admin.Serves(s.Dir()) || admin.Untouched(h.base) {
		return h, nil
	}
	moves, err := g.Moves(ctx)
	if err != nil {
		return h, err
	}
	for _, move := range moves {
		if move.Committed && !slices.Contains(h.made, move.To) {
			h.made = append(h.made, move.To)
		}
	}
	head, err := g.Resolve(ctx, "HEAD")
	if errors.Is(err, ErrNotFound) { // on a branch without a commit
		head = h.base
	} else if err != nil {
		return h, err
	}
	if h.base, err = s.findBase(ctx, head, moves, h.made); err != nil {
		return h, err
	}
	if h.leftBehind, err = s.findLeftBehind(ctx, head, moves, h.made); err != nil {
		return h, err
	}
	revisions := []string{head, "^" + h.base, "^" + s.Base()}
	for _, line := range h.leftBehind {
		revisions = append(revisions, line.Commit)
	}
	commits, err := g.Log(ctx, revisions...)
	h.message, _ = git.JoinMessages(commits)
	return h, err
}

// findBase returns the slot's base, unless the task moved. One that took in newer
// commits of the target did not write those, and one that checked out an older
// commit or another branch did not undo what the base has beyond it.
func (s *Slot) findBase(ctx context.Context, head string, moves []git.Move, made []string) (string, error) {
	g, base := s.repo.git(), s.Base()
	for _, move := range slices.Backward(moves) {
		if move.Left == "" || move.From == move.To || slices.Contains(made, move.To) {
			continue
		}
		if fork, err := g.MergeBase(ctx, move.To, base); err == nil && fork != base {
			// The task may have gone on to merge the base, or reset to it.
			if back, _ := g.IsAncestor(ctx, base, head); !back {
				base = fork
			}
		}
		break
	}
	tip, err := g.Resolve(ctx, "HEAD")
	if s.record.Target.Branch != "" {
		tip, err = s.repo.Tip(ctx, s.record.Target)
	}
	if err != nil {
		return base, ctx.Err() // without a target, more counts as the task's work, and nothing less
	}
	for _, taken := range []string{head, s.site.admin.MergeHead()} {
		if taken == "" || taken == base {
			continue
		}
		shared, err := g.MergeBase(ctx, taken, tip)
		if err != nil || shared == base || slices.Contains(made, shared) {
			continue
		}
		if newer, _ := g.IsAncestor(ctx, base, shared); newer {
			base = shared
		}
	}
	return base, ctx.Err()
}

func (s *Slot) findLeftBehind(ctx context.Context, head string, moves []git.Move, made []string) (lines []Change, err error) {
	g := s.repo.git()
	for i, move := range moves {
		if move.Left == "" || !slices.Contains(made, move.From) ||
			slices.ContainsFunc(moves[i:], func(later git.Move) bool { return later.To == move.From }) {
			continue
		}
		if !git.IsID(move.Left) && !s.branchIsAt(ctx, move.Left, move.From) {
			continue
		}
		fork, err := g.MergeBase(ctx, move.From, head)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if err == nil && fork != move.From {
			lines = append(lines, Change{Commit: move.From, Base: fork})
		}
	}
	return lines, nil
}

// branchIsAt looks for a branch that the task made, in the sandbox or outside it.
func (s *Slot) branchIsAt(ctx context.Context, branch, commit string) bool {
	if inside := s.inside.Load(); inside != nil {
		if tip, _ := inside.git.Resolve(ctx, git.BranchPrefix+branch); tip == commit {
			return true
		}
	}
	tip, _ := s.repo.git().Resolve(ctx, git.BranchPrefix+branch) // without it, tip is ""
	return tip == commit
}

// foldIn merges into tree the lines that fit it. The others are only kept.
func (s *Slot) foldIn(ctx context.Context, tree string, lines []Change) (string, error) {
	for _, line := range lines {
		merged, err := s.repo.git().Merge(ctx, line.Base, tree, line.Commit)
		if err != nil {
			return "", err
		}
		if len(merged.Conflicts) > 0 {
			continue
		}
		edits, err := s.repo.git().Edits(ctx, s.Base(), merged.Tree)
		if err != nil {
			return "", err
		}
		if tree, err = s.withoutOurs(ctx, merged.Tree, edits); err != nil {
			return "", err
		}
	}
	return tree, nil
}

// keepCommits makes the task's own commits the parents of one that a ref holds.
func (s *Slot) keepCommits(ctx context.Context, w work) error {
	if len(w.history.made) == 0 {
		return nil
	}
	// The task's own git gc may have taken some.
	tips, err := s.repo.git().Tips(ctx, w.history.made, s.Base())
	if err != nil || len(tips) == 0 {
		return err
	}
	holder, err := s.repo.git().CommitTree(ctx, git.NewCommit{Tree: w.tree, Parents: tips, Message: "Keep the commits of " + s.record.Pin})
	if err != nil {
		return err
	}
	return s.repo.git().SetRef(ctx, extraPrefix+s.record.Pin+commitsSuffix, holder)
}
