package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/worktree/internal/cow"
)

// Recover pins the work in the slots that a dead daemon held or that were set
// aside, and makes them usable. The caller has ended the old processes. A slot that
// cannot be pinned stays aside and is named in the problems.
func (p *Pool) Recover(ctx context.Context) (problems []error) {
	for _, s := range p.takeHeld() {
		if err := p.recoverSite(ctx, s); err != nil {
			problems = append(problems, fmt.Errorf("recover worktree: %w", err))
		}
	}
	for _, admin := range p.repo.git().Admins(p.lockReason()) {
		if dir := admin.WorkTree(); filepath.Dir(dir) != p.dir {
			if err := p.disown(ctx, admin); err != nil {
				problems = append(problems, fmt.Errorf("recover worktree from before the repository moved: %w", err))
			}
		} else if !disk.Exists(dir) && !p.has(dir) {
			_ = disk.Remove(string(admin)) // the pool's folder was deleted by hand
		}
	}
	return problems
}

func (p *Pool) takeHeld() (held []*site) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(p.sites)) {
		if s := p.sites[number]; s.held != "" {
			s.held = ""
			held = append(held, s)
		}
	}
	return held
}

func (p *Pool) has(dir string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(p.sites)), func(s *site) bool { return s.dir == dir })
}

// recoverSite finishes the lease that site records, and gives the site back.
func (p *Pool) recoverSite(ctx context.Context, site *site) error {
	record, err := readRecord[leaseRecord](site.record(leaseFile))
	// To delete the folder is how a person gives up work that cannot be pinned.
	giveUp := !disk.Exists(site.dir)
	if errors.Is(err, fs.ErrNotExist) {
		p.giveBack(site, nil)
		return nil
	}
	var base *listing
	if err == nil {
		base, err = p.listings.get(ctx, p.repo.git(), record.Base)
	}
	if mountErr := site.mount(); mountErr != nil {
		err = errors.Join(err, fmt.Errorf("%w; what was written there is in %s", mountErr, site.record(upperFolder)))
	}
	if err != nil && giveUp && ctx.Err() == nil {
		p.giveBack(site, p.remove(site))
		return nil
	} else if err != nil {
		p.giveBack(site, err)
		return fmt.Errorf("the files stay in %s: %w", site.dir, err)
	}
	lease := Lease{Env: p.repo.git().Env()}
	if site.state.Exposed {
		lease.Confine = &Confinement{}
	}
	s := p.newSlot(site, lease)
	s.record, s.submodules = record, site.state.Paths.filter(base.submodules)
	site.census = nil
	s.base.Store(&record.Base)
	if err := s.expose(); err != nil {
		p.giveBack(site, err)
		return err
	}
	site.state.Setup.Outdated = true // the task may have died while it installed something
	s.followSubmodules(ctx, "", s.submodules)
	_, err = s.finish(ctx)
	return err
}

// disown drops the registration of another pool's slot. In a copied repository
// the slot is the original's and is not touched. In a moved one its work is pinned first.
func (p *Pool) disown(ctx context.Context, admin git.Admin) error {
	dir := admin.WorkTree()
	site, ok := loadSite(dir, p.repo.commonDir())
	if !ok || site.admin != admin {
		return disk.Remove(string(admin))
	}
	original := git.Admin(filepath.Join(site.state.CommonDir, "worktrees", site.state.Admin))
	if original != admin && original.WorkTree() == dir && !disk.Same(string(original), string(admin)) {
		return disk.Remove(string(admin))
	}
	old := &Pool{repo: p.repo, dir: filepath.Dir(dir), name: p.name, procs: p.procs, modes: p.modes}
	old.images = openImageStore(filepath.Join(old.dir, imagesFolder))
	site.image = old.images.use(site.state.Image)
	if err := old.recoverSite(ctx, site); err != nil {
		return errors.Join(err, cow.Detach(dir))
	}
	err := p.remove(site)
	if others, _ := os.ReadDir(filepath.Join(old.dir, recordsFolder)); len(others) == 0 {
		err = errors.Join(err, disk.Remove(old.images.dir))
	}
	return err
}
