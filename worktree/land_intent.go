package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/internal/killpoint"
)

// intent is on disk for as long as checkouts may be out of step with their branch.
type intent struct {
	git.BranchMove
	Holders []string `json:"holders"`
}

// abandoned ends the name of an intent that is only to be undone, never finished.
const abandoned = ".abandoned"

func (l *lander) intentFile(branch string) string {
	return filepath.Join(l.dir, git.Digest(branch)+".json")
}

func (l *lander) record(m git.BranchMove, holders []git.Holder) error {
	content, err := json.Marshal(intent{BranchMove: m, Holders: holderNames(holders)})
	if err != nil {
		return err
	}
	killpoint.Reach("before-record-landing")
	defer killpoint.Reach("after-record-landing")
	return disk.Replace(l.intentFile(m.Branch), content)
}

func forgetIntent(file string) error {
	killpoint.Reach("before-forget-landing")
	defer killpoint.Reach("after-forget-landing")
	return os.Remove(file)
}

// readIntent drops an intent that is damaged, of which nothing can be learnt.
func readIntent(file string) (in intent, err error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return in, err
	}
	if err := json.Unmarshal(content, &in); err != nil {
		return in, errors.Join(err, forgetIntent(file))
	}
	return in, nil
}

// recover finishes the landings that a dead daemon began. Each is taken back to
// its start and made again, so that it meets the same checks as any other.
func (l *lander) recover(ctx context.Context, g git.Repo) (problems []error) {
	files, err := os.ReadDir(l.dir)
	if err != nil {
		return []error{err}
	}
	for _, file := range files {
		var err error
		switch name := filepath.Join(l.dir, file.Name()); filepath.Ext(name) {
		case ".json":
			err = l.finish(ctx, g, name)
		case abandoned:
			err = l.undo(ctx, g, name)
		default:
			err = os.Remove(name) // half written
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("finish an interrupted landing: %w", err))
		}
	}
	return problems
}

func (l *lander) finish(ctx context.Context, g git.Repo, file string) error {
	in, err := readIntent(file)
	if err != nil {
		return err
	}
	unfinished, err := isUnfinished(ctx, g, in.BranchMove)
	if err == nil {
		err = l.undo(ctx, g, file)
	}
	if err != nil {
		return errors.Join(err, os.Rename(file, file+abandoned))
	}
	if !unfinished {
		return nil // if the user has dropped it since, it must not come back
	}
	if err := l.move(ctx, g, in.BranchMove); !errors.Is(err, git.ErrMoved) && !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// abandon undoes a move that failed. If that fails too, the next move tries again first.
func (l *lander) abandon(ctx context.Context, g git.Repo, file string) error {
	if err := os.Rename(file, file+abandoned); err != nil {
		return err
	}
	return l.undo(ctx, g, file+abandoned)
}

// undo takes back what the move in file, if there is one, did short of moving its branch.
func (l *lander) undo(ctx context.Context, g git.Repo, file string) error {
	in, err := readIntent(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var holders []git.Holder
	for _, name := range in.Holders {
		if holder, ok, err := g.OpenHolder(ctx, name); err != nil {
			return err
		} else if ok {
			holders = append(holders, holder)
		}
	}
	if err := g.RemoveKilledLocks(in.BranchMove, holders); err != nil {
		return err
	}
	if unfinished, err := isUnfinished(ctx, g, in.BranchMove); err != nil {
		return err
	} else if !unfinished {
		holders = nil
	}
	for _, holder := range holders {
		if err := holder.Retreat(ctx, in.From, in.To); err != nil {
			return fmt.Errorf("take back a landing: %w", err)
		}
	}
	return forgetIntent(file)
}

// isUnfinished reports whether m could have left files behind without moving its branch.
func isUnfinished(ctx context.Context, g git.Repo, m git.BranchMove) (bool, error) {
	for _, commit := range []string{m.From, m.To} {
		if _, err := g.Resolve(ctx, commit); errors.Is(err, ErrNotFound) {
			return false, nil
		}
	}
	moved, err := g.HasHeld(ctx, git.BranchPrefix+m.Branch, m.To)
	return !moved, err
}
