package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"coppice/internal/git"
	"coppice/internal/pathglob"
	"coppice/internal/proc"
)

// conflictError is a conflict that stands. detail says why regenerating did not help, if it was tried.
type conflictError struct {
	detail string
	// rejected is set if the command failed, as it may because of what it found in the files.
	rejected bool
}

func (e *conflictError) Error() string { return "conflict: " + e.detail }

func (r Regenerate) matches(file string) bool { return pathglob.Match(r.Paths, file) }

// rebuild is the regeneration of one change's conflicts.
type rebuild struct {
	*batch
	entry  *entry
	parent string
	merged git.Merged
	rules  []Regenerate
}

func (r rebuild) covers(file string) bool {
	return slices.ContainsFunc(r.rules, func(rule Regenerate) bool { return rule.matches(file) })
}

// draft is what the conflicted files hold when the commands start. Tools differ
// in what they can read, so each is tried in turn until the commands succeed.
type draft int

const (
	withMarkers draft = iota // npm, yarn and pnpm merge these themselves
	bothSides                // files of lines, such as go.mod and go.sum
	targetSide               // files that must parse, such as Cargo.lock
	drafts
)

// regenerate returns the merged tree with its conflicted files rebuilt, or a *conflictError.
func (b *batch) regenerate(parent string, e *entry, merged git.Merged) (tree string, err error) {
	r := rebuild{batch: b, entry: e, parent: parent, merged: merged}
	for _, rule := range b.gate.Regenerate {
		if slices.ContainsFunc(merged.Conflicts, rule.matches) {
			r.rules = append(r.rules, rule)
		}
	}
	if slices.ContainsFunc(merged.Conflicts, func(file string) bool { return !r.covers(file) }) {
		return "", &conflictError{}
	}
	err = b.interruptibly([]*entry{e}, func(ctx context.Context) (err error) {
		for d := range drafts {
			tree, err = r.attempt(ctx, d)
			if conflict, ok := errors.AsType[*conflictError](err); !ok || !conflict.rejected {
				break
			}
		}
		return err
	})
	return tree, err
}

func (r rebuild) attempt(ctx context.Context, d draft) (string, error) {
	output := proc.NewOutput(64 << 10)
	var result Change
	// Setup runs on the parent, since it could not read a lockfile with markers.
	err := r.inGateSlot(ctx, r.parent, []*entry{r.entry}, output, func(slot *Slot) (err error) {
		if err := r.runIn(ctx, slot, d, output); err != nil {
			return err
		}
		result, err = slot.Snapshot(ctx, "")
		return err
	})
	if headline, failed := r.describeFailure("the regenerate command", err); failed {
		_, inSetup := errors.AsType[*SetupError](err)
		return "", &conflictError{
			detail:   excerpt(output.String() + logFooter + headline),
			rejected: !inSetup && !errors.Is(err, proc.ErrTimeout),
		}
	} else if err != nil {
		return "", fmt.Errorf("regenerate: %w", err)
	}
	if result.IsZero() {
		result.Commit = r.parent
	}
	return r.take(ctx, result.Commit, d)
}

func (r rebuild) runIn(ctx context.Context, slot *Slot, d draft, output io.Writer) error {
	if _, err := slot.Apply(ctx, r.entry.Change); err != nil {
		return err
	}
	if err := r.writeDrafts(ctx, slot.Dir(), d); err != nil {
		return err
	}
	for _, rule := range r.rules {
		command := proc.Command{Args: proc.Shell(rule.Run), Stdout: output, Stderr: output, Timeout: r.gate.Timeout}
		if err := proc.Run(ctx, slot.judge(), command); err != nil {
			return err
		}
	}
	return nil
}

// conflictHunk captures the two sides of a conflict, and not the base that diff3 shows.
var conflictHunk = regexp.MustCompile(`(?ms)^<{7,} [^\n]*\n(.*?)(?:^\|{7,}[^\n]*\n.*?)?^={7,}\r?\n(.*?)^>{7,} [^\n]*\n`)

func (r rebuild) writeDrafts(ctx context.Context, dir string, d draft) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range r.merged.Conflicts {
		content, err := root.ReadFile(file)
		if d == withMarkers || err != nil || !conflictHunk.Match(content) {
			continue
		}
		if d == bothSides {
			content = conflictHunk.ReplaceAll(content, []byte("$1$2"))
		} else if content, err = r.user.git().ReadFile(ctx, r.parent, file); errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		if err := root.WriteFile(file, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// take returns the merged tree with the files that the rules cover as they are in result.
func (r rebuild) take(ctx context.Context, result string, d draft) (string, error) {
	for _, file := range r.merged.Conflicts {
		content, err := r.user.git().ReadFile(ctx, result, file)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return "", err
		}
		if conflictHunk.Match(content) {
			return "", &conflictError{detail: "the regenerate command left conflict markers in " + file}
		}
		if d != targetSide {
			continue
		}
		// To keep the draft as it is would be to pick a side.
		if drafted, _ := r.user.git().ReadFile(ctx, r.parent, file); bytes.Equal(content, drafted) {
			return "", &conflictError{detail: "the regenerate command did not rebuild " + file}
		}
	}
	edits, err := r.user.git().Edits(ctx, r.merged.Tree, result)
	if err != nil {
		return "", err
	}
	return r.user.git().TreeWith(ctx, r.merged.Tree, slices.DeleteFunc(edits, func(edit git.Edit) bool { return !r.covers(edit.Path) }))
}

// Rebuilds reports whether the queue regenerates a file when it conflicts.
func (g Gate) Rebuilds(file string) bool {
	return slices.ContainsFunc(g.Regenerate, func(rule Regenerate) bool { return rule.matches(file) })
}
