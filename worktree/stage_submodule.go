package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"coppice/internal/git"
)

// editedSubmodule is a submodule with files or commits that exist only in the slot.
type editedSubmodule struct {
	path         string
	repo         git.Repo
	tree, commit string
}

// stageSubmodules commits the edits inside each submodule there, and points files at those commits.
func (s *Slot) stageSubmodules(ctx context.Context, files *staged) error {
	now := maps.Clone(s.submodules)
	for _, e := range files.edits {
		delete(now, e.Path)
		if e.New.IsSubmodule() {
			now[e.Path] = e.New
		}
	}
	pointers, err := s.stageSubmodulesIn(ctx, files, "", s.submodules, now)
	if err != nil || len(pointers) == 0 {
		return err
	}
	if files.tree, err = s.edited(ctx, files.tree, pointers); err != nil {
		return err
	}
	files.edits, err = s.repo.git().Edits(ctx, s.Base(), files.tree)
	return err
}

func (s *Slot) stageSubmodulesIn(ctx context.Context, files *staged, parent string, before, now map[string]git.Entry) (pointers []git.Edit, err error) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		at := path.Join(parent, name)
		commit, err := s.stageSubmodule(ctx, files, at, before[name].ID, now[name].ID)
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", at, err)
		}
		if commit != now[name].ID {
			pointers = append(pointers, git.Edit{Path: name, New: git.Entry{Mode: now[name].Mode, ID: commit}})
		}
	}
	return pointers, nil
}

// stageSubmodule returns the commit that holds the files of a submodule, which
// was at the commit before and which the index has at head.
func (s *Slot) stageSubmodule(ctx context.Context, files *staged, at, before, head string) (string, error) {
	g, populated := s.submodule(at)
	var parents []string
	if !populated {
		dir := filepath.Join(s.Dir(), at)
		if entries, _ := os.ReadDir(dir); len(entries) == 0 {
			return head, nil
		}
		g = s.repo.git().Checkout(s.repo.commonDir(), dir) // files in it are hidden from git add
	} else if !g.IsShallow() {
		parents = []string{head}
	}
	tree, dirty, err := s.submoduleTree(ctx, files, g, at, head, populated)
	if err != nil {
		return "", err
	}
	if tree == s.site.state.Setup.Submodules[at] || !dirty && (head == before || s.isPublished(ctx, g.Repo, at, head)) {
		return head, nil
	}
	commit, err := g.CommitTree(ctx, git.NewCommit{Tree: tree, Parents: parents, Message: "Work in progress in " + at})
	files.submodules = append(files.submodules, editedSubmodule{path: at, repo: g.Repo, tree: tree, commit: commit})
	return commit, err
}

func (s *Slot) submoduleTree(ctx context.Context, files *staged, g git.Checkout, at, head string, populated bool) (tree string, dirty bool, err error) {
	index, err := s.privateIndex("submodule-" + git.Digest(at))
	if err != nil {
		return "", false, err
	}
	g = g.WithIndex(index)
	var clean string
	var absent []git.Edit
	before := &listing{}
	if populated {
		if before, err = list(ctx, g.Repo, head); err != nil {
			return "", false, err
		}
		if clean, err = g.TreeOf(ctx, head); err != nil {
			return "", false, err
		}
		_ = g.CopyOwnIndex() // reveal does without it
		if absent, err = s.reveal(ctx, g, filepath.Join(s.Dir(), at), index, head); err != nil {
			return "", false, err
		}
	}
	if err := errors.Join(g.AddAll(ctx, true), g.SetEntries(ctx, absent)); err != nil {
		return "", false, err
	}
	entries, err := g.Index(ctx)
	if err != nil {
		return "", false, err
	}
	now := map[string]git.Entry{}
	for _, e := range entries {
		if e.IsSubmodule() {
			now[e.Path] = e.Entry
		}
	}
	pointers, err := s.stageSubmodulesIn(ctx, files, at, before.submodules, now)
	if err := errors.Join(err, g.SetEntries(ctx, pointers)); err != nil {
		return "", false, err
	}
	tree, err = g.WriteTree(ctx)
	return tree, tree != clean, err
}

func (s *Slot) isPublished(ctx context.Context, own git.Repo, at, commit string) bool {
	users, ok := s.usersSubmodule(at)
	return own.IsPublished(ctx, commit) || ok && users.IsPublished(ctx, commit)
}

// submoduleKeeper returns the repository and the ref that keep the edits of a
// submodule: the user's copy of it or, without one, the superproject.
func (s *Slot) submoduleKeeper(at string) (keeper git.Repo, where, ref string) {
	ref = extraPrefix + s.record.Pin + "/submodule-" + git.Digest(at)
	if users, ok := s.usersSubmodule(at); ok {
		return users, "your checkout of " + at, ref
	}
	return s.repo.git(), "this repository", ref
}

func (s *Slot) keepSubmodules(ctx context.Context, edited []editedSubmodule) error {
	for _, sub := range edited {
		keeper, _, ref := s.submoduleKeeper(sub.path)
		if err := keeper.CopyRefs(ctx, sub.repo, "+"+sub.commit+":"+ref); err != nil {
			return fmt.Errorf("keep the edits in submodule %s: %w", sub.path, err)
		}
	}
	return nil
}
