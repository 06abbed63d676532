package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// submodule returns the submodule at a path of the slot, if it is populated with a repository of the slot's own.
func (s *Slot) submodule(at string) (git.Checkout, bool) {
	if s.site.state.Exposed {
		return s.mirroredSubmodule(at)
	}
	return s.ownSubmodule(at)
}

// mirroredSubmodule stands in for a submodule whose git directory a confined command could write.
func (s *Slot) mirroredSubmodule(at string) (git.Checkout, bool) {
	dir, mirror := filepath.Join(s.Dir(), at), s.site.record(sandboxFolder+"-"+git.Digest(at))
	root, gitDir := s.Dir(), path.Join(at, ".git")
	link, err := disk.ReadIn(root, gitDir)
	link = strings.TrimPrefix(strings.TrimSpace(link), "gitdir: ")
	if !filepath.IsAbs(link) {
		link = filepath.Join(dir, link)
	}
	if name, borrowed := strings.CutPrefix(link, s.site.modules()+"/"); borrowed {
		root, gitDir = s.site.modules(), name
	} else if err == nil {
		_, name, _ := strings.Cut(link, "/"+s.site.state.Admin+"/modules/")
		if root, gitDir = string(s.site.admin), path.Join("modules", name); !disk.Exists(s.site.admin.Path("modules")) {
			root = s.privateGit(sandboxFolder, "").GitDir()
		}
	}
	var lenders []git.Repo
	if users, ok := s.usersSubmodule(at); ok {
		lenders = append(lenders, users)
	}
	ok := disk.IsPlain(dir) && git.Mirror(root, gitDir, mirror, s.Base(), lenders...) == nil && disk.Exists(filepath.Join(mirror, "HEAD"))
	return s.repo.git().Submodule(mirror, dir).WithModes(s.pool.modes.Kept), ok
}

func (s *Slot) ownSubmodule(at string) (git.Checkout, bool) {
	dir := filepath.Join(s.Dir(), at)
	gitDir, err := git.DirOf(dir)
	own := slices.ContainsFunc([]string{s.Dir(), s.site.modules(), s.site.admin.Path("modules")}, func(home string) bool {
		return strings.HasPrefix(gitDir, home+"/")
	})
	ok := err == nil && own && disk.IsFolder(dir) && disk.Exists(filepath.Join(gitDir, "HEAD"))
	return s.repo.git().Submodule(gitDir, dir).WithModes(s.pool.modes.Kept), ok
}

// usersSubmodule returns the user's copy of a submodule, if that is initialised.
func (s *Slot) usersSubmodule(at string) (git.Repo, bool) {
	_, root := s.repo.mainCheckout()
	gitDir, err := git.DirOf(filepath.Join(root, at))
	return s.repo.git().Submodule(gitDir, "").Repo, root != "" && err == nil && disk.Exists(filepath.Join(gitDir, "objects"))
}

func (s *Slot) resetSubmodules(ctx context.Context, parent string, submodules map[string]git.Entry) error {
	for name, entry := range submodules {
		at := path.Join(parent, name)
		g, populated, err := s.resetSubmodule(ctx, at, entry.ID)
		if err != nil {
			return fmt.Errorf("submodule %s: %w", at, err)
		}
		if !populated {
			continue
		}
		inner, err := list(ctx, g.Repo, entry.ID)
		if err != nil {
			return err
		}
		if err := s.resetSubmodules(ctx, at, inner.submodules); err != nil {
			return err
		}
	}
	return nil
}

// resetSubmodule checks commit out from the slot's own copy or else from the
// user's. If neither has it, the folder is left empty, as git leaves it.
func (s *Slot) resetSubmodule(ctx context.Context, at, commit string) (g git.Checkout, populated bool, err error) {
	g, populated = s.ownSubmodule(at)
	if populated && !s.site.state.Exposed && !hidesEdits(ctx, g) && g.Detach(ctx, commit) == nil && g.Clean(ctx) == nil {
		return g, true, nil
	}
	dir := filepath.Join(s.Dir(), at)
	if !disk.IsPlain(filepath.Dir(dir)) {
		return g, false, errors.New("its folder lies beyond a link")
	}
	users, lends := s.usersSubmodule(at)
	if lends {
		_, err := users.Resolve(ctx, commit)
		lends = err == nil
	}
	stale, gitDir := dir, filepath.Join(s.site.modules(), git.Digest(at))
	if lends && s.isNew && !s.site.state.Exposed && disk.IsFolder(dir) {
		stale = filepath.Join(dir, ".git") // the rest is an image's, perhaps with what setup built
	}
	if err := errors.Join(ctx.Err(), disk.Remove(stale, gitDir, s.site.record(sandboxFolder+"-"+git.Digest(at))), os.MkdirAll(dir, 0o777)); err != nil {
		return g, false, err
	}
	if lends {
		g = s.repo.git().Submodule(gitDir, dir).WithModes(s.pool.modes.Kept)
		if err := g.Borrow(ctx, users, commit); err != nil {
			return g, false, err
		}
		if err = g.Detach(ctx, commit); err == nil && stale != dir {
			err = g.Clean(ctx)
		}
		return g, true, err
	}
	if slices.Contains(s.site.state.Setup.Populated, at) {
		err = s.forgetSetup() // it was setup that fetched it
	}
	return g, false, err
}

func hidesEdits(ctx context.Context, g git.Checkout) bool {
	entries, err := g.Index(ctx)
	return err != nil || slices.ContainsFunc(entries, func(e git.IndexEntry) bool { return e.Sparse || e.Assumed })
}

// followSubmodules points the slot's submodules at where the user's copies are
// now. What it cannot mend, staging reports.
func (s *Slot) followSubmodules(ctx context.Context, parent string, submodules map[string]git.Entry) {
	for name, entry := range submodules {
		at := path.Join(parent, name)
		g, populated := s.submodule(at)
		users, initialised := s.usersSubmodule(at)
		if !populated || !initialised || g.Follow(users) != nil {
			continue
		}
		if inner, err := list(ctx, g.Repo, entry.ID); err == nil {
			s.followSubmodules(ctx, at, inner.submodules)
		}
	}
}
