package repository

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"coppice/internal/git"
	"coppice/orchestrator/internal/repository/hunk"
	"coppice/worktree"
)

// Delta is a change that has been read, to be compared with others. It is safe for concurrent use.
type Delta struct {
	worktree.Change
	repo  *Repo
	edits []git.Edit // by path
	// landed says that Commit is a target's tip, which need not descend from Base.
	landed bool

	mu    sync.Mutex
	hunks map[string][]hunk.Hunk
}

// Conflict is a file that two changes cannot both have their way with.
type Conflict struct {
	Path string
	// Ours and Theirs are the lines concerned, as numbered in each change's own copy.
	// There are none for a file that is binary, or that the side deleted or renamed.
	Ours, Theirs []Lines
}

// Lines is a range, counted from 1. Of lines that were only removed, it is the one before them.
type Lines struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

func (l Lines) String() string {
	if l.First == l.Last {
		return fmt.Sprint(l.First)
	}
	return fmt.Sprintf("%d-%d", l.First, l.Last)
}

// Delta reads c, mostly without a process.
func (r *Repo) Delta(ctx context.Context, c worktree.Change) (*Delta, error) {
	edits, err := r.git.Edits(ctx, c.Base, c.Commit)
	if err != nil {
		return nil, fmt.Errorf("read change: %w", err)
	}
	return &Delta{Change: c, repo: r, edits: edits, hunks: map[string][]hunk.Hunk{}}, nil
}

// Since reads what has become of a target between base and tip, to be compared with changes that have that base.
func (r *Repo) Since(ctx context.Context, base, tip string) (*Delta, error) {
	d, err := r.Delta(ctx, worktree.Change{Commit: tip, Base: base})
	if err == nil {
		d.landed = true
	}
	return d, err
}

// Paths lists the paths that d touches, sorted. A rename touches two.
func (d *Delta) Paths() []string { return git.Paths(d.edits) }

func (d *Delta) edit(path string) (git.Edit, bool) {
	i, found := slices.BinarySearchFunc(d.edits, path, func(e git.Edit, path string) int { return strings.Compare(e.Path, path) })
	if !found {
		return git.Edit{}, false
	}
	return d.edits[i], true
}

// Shared lists the paths that both touch. While key stays the same, so does what Conflicts returns.
func (d *Delta) Shared(other *Delta) (paths []string, key string) {
	var versions []string
	renames := false
	for _, ours := range d.edits {
		if theirs, ok := other.edit(ours.Path); ok {
			paths, versions = append(paths, ours.Path), append(versions, fmt.Sprint(ours, theirs))
			renames = renames || ours.New == git.Entry{} || theirs.New == git.Entry{}
		}
	}
	if len(paths) == 0 {
		return nil, ""
	}
	if renames { // any new file may be where a deleted one went
		versions = append(versions, fmt.Sprint(d.edits, other.edits))
	}
	return paths, git.Digest(versions...)
}

// Near guesses, without a process, whether the two conflict in one of the paths that they share.
func (d *Delta) Near(ctx context.Context, other *Delta, shared []string) bool {
	return slices.ContainsFunc(shared, func(path string) bool {
		ours, _ := d.edit(path)
		theirs, _ := other.edit(path)
		if ours.New == theirs.New {
			return false
		}
		return len(d.hunksOf(ctx, path)) == 0 || len(other.hunksOf(ctx, path)) == 0 || len(d.meeting(ctx, other, path)) > 0
	})
}

// Conflicts merges the two in the object database, each against its own base. It touches no ref and no file.
func (d *Delta) Conflicts(ctx context.Context, other *Delta) ([]Conflict, error) {
	merged, err := d.merge(ctx, other)
	if err != nil {
		return nil, fmt.Errorf("trial merge: %w", err)
	}
	var conflicts []Conflict
	for _, path := range merged.Conflicts {
		conflicts = append(conflicts, Conflict{Path: path, Ours: d.lines(ctx, other, path), Theirs: other.lines(ctx, d, path)})
	}
	return conflicts, nil
}

func (d *Delta) merge(ctx context.Context, other *Delta) (git.Merged, error) {
	g := d.repo.git
	switch {
	case other.landed:
		return g.Merge(ctx, d.Base, other.Commit, d.Commit)
	case d.Base == other.Base:
		return g.MergeRelated(ctx, d.Commit, other.Commit)
	}
	// What landed between the two bases is neither's work, so the older change is first brought level.
	older, newer := d, other
	if behind, err := g.IsAncestor(ctx, other.Base, d.Base); err != nil {
		return git.Merged{}, err
	} else if behind {
		older, newer = other, d
	}
	level, err := g.Merge(ctx, older.Base, newer.Base, older.Commit)
	if err != nil {
		return git.Merged{}, err
	}
	return g.Merge(ctx, newer.Base, level.Tree, newer.Commit)
}

// lines says where d's copy of a conflicted file meets other's edits. If git
// sees that differently, as a merge driver may, it is all that d changed.
func (d *Delta) lines(ctx context.Context, other *Delta, path string) (lines []Lines) {
	hunks := d.meeting(ctx, other, path)
	if len(hunks) == 0 {
		hunks = d.hunksOf(ctx, path)
	}
	for _, h := range hunks {
		last := max(1, h.New.End)
		lines = append(lines, Lines{First: min(h.New.Start+1, last), Last: last})
	}
	return lines
}

// meeting returns d's hunks in a file that touch one of other's.
func (d *Delta) meeting(ctx context.Context, other *Delta, path string) []hunk.Hunk {
	ours, _ := d.edit(path)
	theirs, _ := other.edit(path)
	var between []hunk.Hunk
	if ours.Old != theirs.Old {
		between = hunk.Between(other.read(ctx, other.Base, path), d.read(ctx, d.Base, path))
	}
	return hunk.Meeting(d.hunksOf(ctx, path), other.hunksOf(ctx, path), between)
}

func (d *Delta) hunksOf(ctx context.Context, path string) []hunk.Hunk {
	d.mu.Lock()
	defer d.mu.Unlock()
	hunks, known := d.hunks[path]
	if e, _ := d.edit(path); !known && e.New.IsRegular() {
		hunks = hunk.Between(d.read(ctx, d.Base, path), d.read(ctx, d.Commit, path))
		d.hunks[path] = hunks
	}
	return hunks
}

func (d *Delta) read(ctx context.Context, commit, path string) string {
	content, _ := d.repo.git.ReadFile(ctx, commit, path) // a file that is not there is empty
	return string(content)
}

// TipStamp changes when a target's tip may have. Unlike Tip, it never takes a process.
func (r *Repo) TipStamp(t worktree.Target) string {
	stamp, _ := os.ReadFile(filepath.Join(r.at.CommonDir, git.TipRef(t.Remote, t.Branch))) // it may be in one of the files below
	for _, name := range []string{"packed-refs", "reftable/tables.list"} {
		if info, err := os.Stat(filepath.Join(r.at.CommonDir, name)); err == nil {
			stamp = fmt.Append(stamp, info.ModTime().UnixNano(), info.Size())
		}
	}
	return string(stamp)
}
