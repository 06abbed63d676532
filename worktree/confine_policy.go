package worktree

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"coppice/internal/proc"
	"coppice/internal/sandbox"
)

// Confinement widens or narrows the sandbox. A path may start with ~/, or be relative to the user's checkout.
type Confinement struct {
	// Domains are allowed beyond the registries that the user's package tools report.
	Domains  []string `json:"domains,omitempty"`
	Writable []string `json:"writable,omitempty"`
	Hidden   []string `json:"hidden,omitempty"`
}

// cachesFolder holds, beside the slots, the sandboxes' build caches for each kind of slot.
const cachesFolder = "caches"

// Hidden returns the folders that a model must not read: the store, and the slots with their records.
func (p *Pool) Hidden() []string {
	return []string{filepath.Join(p.repo.commonDir(), "coppice"), p.dir}
}

// policy hides the shared git directory but for its objects: its settings may hold credentials.
func (s *Slot) policy() sandbox.Policy {
	env, common := s.lease.Env, s.repo.commonDir()
	home := proc.Getenv(env, "HOME")
	_, root := s.repo.mainCheckout()
	absolute := func(paths ...string) []string {
		paths = slices.Clone(paths)
		for i, path := range paths {
			if below, ok := strings.CutPrefix(path, "~/"); ok {
				paths[i] = filepath.Join(home, below)
			} else if !filepath.IsAbs(path) {
				paths[i] = filepath.Join(cmp.Or(root, common), path)
			}
		}
		return paths
	}
	gitSettings := cmp.Or(proc.Getenv(env, "XDG_CONFIG_HOME"), "~/.config") + "/git/config"
	p := sandbox.Policy{
		Env: env, Domains: s.lease.Confine.Domains,
		Caches:   filepath.Join(s.pool.dir, cachesFolder, s.site.kind),
		Writable: append(absolute(s.lease.Confine.Writable...), s.TempDir()),
		Readable: append(objectFolders(common), root, s.site.modules()),
		Hidden: slices.Concat(s.pool.Hidden(), absolute(s.lease.Confine.Hidden...),
			absolute(common, ".env", "~/.gitconfig", gitSettings), filepath.SplitList(proc.Getenv(env, "GIT_CONFIG_GLOBAL"))),
	}
	if s.tree == nil {
		p.Writable = append(p.Writable, s.site.modules())
	}
	return p
}

// objectFolders lists where a repository and its submodules keep objects.
func objectFolders(common string) []string {
	folders := []string{filepath.Join(common, "objects"), filepath.Join(common, "lfs/objects")}
	_ = filepath.WalkDir(filepath.Join(common, "modules"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == "objects" {
			folders = append(folders, path)
			return fs.SkipDir
		}
		return nil
	})
	return folders
}
