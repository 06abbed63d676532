package worktree

import (
	"path"

	"coppice/internal/git"
)

// minChain is the shortest run that is worth the processes of a chain.
const minChain = 4

// chainDisjoint makes the layers of the leading entries that need no merge,
// because nothing else has come near their paths, all at once. It is only a
// short cut: whatever it leaves, for whatever reason, is merged one by one.
func (b *batch) chainDisjoint(s *stack, entries []*entry) {
	if b.chainFailed {
		return
	}
	var links []git.Link
	run := footprint{}
	for _, e := range entries {
		if e.Change.IsZero() {
			break
		}
		edits, err := b.editsOf(e)
		if err != nil || len(edits) == 0 || s.touched.near(edits) || run.near(edits) || b.targetNear(s, e) {
			break
		}
		run.add(edits)
		links = append(links, git.Link{Edits: edits, Message: e.commitMessage(), Author: e.Author})
	}
	parent, link := s.top().commit, b.user.git().Chain
	if len(links) < minChain {
		link = b.user.git().ShortChain
	}
	chain, err := link(b.ctx, parent, links)
	b.chainFailed = err != nil
	for i, linked := range chain {
		entries[i].layer = layer{parent: parent, commit: linked.Commit, tree: linked.Tree, edits: links[i].Edits}
		parent = linked.Commit
	}
}

// targetNear reports whether the target may have come near a change's paths since its base.
func (b *batch) targetNear(s *stack, e *entry) bool {
	base := e.Change.Base
	if s.since[base] == nil {
		edits, err := b.user.git().Edits(b.ctx, base, s.tip)
		if err != nil {
			return true
		}
		s.since[base] = footprint{}
		s.since[base].add(edits)
	}
	return s.since[base].near(e.edits)
}

// footprint says what some edits did at each path, and below it.
type footprint map[string]trace

type trace struct{ file, gained, lost bool }

func (f footprint) add(edits []git.Edit) {
	for _, edit := range edits {
		at := f[edit.Path]
		at.file = true
		f[edit.Path] = at
		for dir := path.Dir(edit.Path); dir != "."; dir = path.Dir(dir) {
			at := f[dir]
			at.gained = at.gained || edit.Old == git.Entry{}
			at.lost = at.lost || edit.New == git.Entry{}
			f[dir] = at
		}
	}
}

// near reports whether a merge could do anything but take the edits as they
// are. A folder that one side adds to and the other takes from may have been renamed.
func (f footprint) near(edits []git.Edit) bool {
	for _, edit := range edits {
		if _, touched := f[edit.Path]; touched {
			return true
		}
		for dir := path.Dir(edit.Path); dir != "."; dir = path.Dir(dir) {
			if at := f[dir]; at.file || at.lost && edit.Old == (git.Entry{}) || at.gained && edit.New == (git.Entry{}) {
				return true
			}
		}
	}
	return false
}
