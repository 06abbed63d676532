package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/worktree/internal/cow"
)

// perSlot matches what shows that a setup means to do something else in each slot.
var perSlot = regexp.MustCompile(`COPPICE_(SLOT|PORT)`)

// sharesSetup reports whether the slot may take another's setup for its own. That
// of a confined gate also fills the caches of its sandbox.
func (s *Slot) sharesSetup(ctx context.Context) bool {
	return s.lease.Strategy != Reuse && s.lease.Setup.Command != "" && (s.site.kind != gateKind || s.lease.Confine == nil) &&
		!s.repo.commandMentions(ctx, s.Base(), s.lease.Setup.Command, perSlot)
}

// nearestSetUp is nearestImage among those that have what the lease's setup makes.
func (s *Slot) nearestSetUp(ctx context.Context) (*image, int) {
	if !s.sharesSetup(ctx) {
		return nil, 0
	}
	kind := s.imageKind(ctx)
	kind.Setup.Command = s.lease.Setup.Command
	return s.nearestImage(ctx, kind)
}

// gainsBySharing reports whether a used slot had better be made anew than run setup again by
// itself: that setup has been shared before, and the slot has no ignored files but its last result.
func (s *Slot) gainsBySharing(ctx context.Context, last setupState) bool {
	if !s.setupIsDue() || !s.sharesSetup(ctx) {
		return false
	}
	kind := s.imageKind(ctx)
	kind.Setup.Command = s.lease.Setup.Command
	shared := s.pool.images.candidates(kind)
	if s.pool.images.release(shared...); len(shared) == 0 {
		return false
	}
	ignored, err := s.checkout(s.site.record(indexFile)).Ignored(ctx)
	return err == nil && !slices.ContainsFunc(ignored, func(file string) bool {
		return !slices.Contains(last.Ignored, file) && !slices.Contains(s.site.state.Included, file)
	})
}

// setUp runs setup if it is due. Of new slots that start together one does, and the others are made anew from its result.
func (s *Slot) setUp(ctx context.Context) error {
	if s.setupIsDue() && s.lease.Waiting != nil && s.site.kind != gateKind { // what a gate says stays among its runs' notices
		s.lease.Waiting("running setup")
	}
	if !s.setupIsDue() || !s.isNew || s.exposed.Load() || !s.sharesSetup(ctx) {
		return s.runSetup(ctx)
	}
	store, command := s.pool.images, s.lease.Setup.Command
	store.mu.Lock()
	ended, second := store.settingUp[command]
	if !second {
		ended = make(chan struct{})
		store.settingUp[command] = ended
	}
	store.mu.Unlock()
	if second {
		select {
		case <-ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		return s.takeSetup(ctx, nil)
	}
	forget := true
	defer func() {
		store.mu.Lock()
		defer store.mu.Unlock()
		if close(ended); forget {
			delete(store.settingUp, command)
		}
	}()
	return s.takeSetup(ctx, func() error {
		// Nobody is to wait again for a setup that cannot be shared.
		if forget = s.setupIsPortable(); !forget {
			return nil
		}
		return s.freeze(ctx)
	})
}

// takeSetup remakes the slot from an image that is set up. If there is none it runs setup, and then share.
func (s *Slot) takeSetup(ctx context.Context, share func() error) error {
	s.pool.images.building <- struct{}{}
	near, _ := s.nearestSetUp(ctx)
	<-s.pool.images.building
	defer s.pool.images.release(near)
	if near != nil {
		if err := s.prepare(ctx, s.Base(), true); err != nil {
			return err
		}
	}
	if err := s.runSetup(ctx); err != nil || near != nil || share == nil {
		return err
	}
	return share()
}

// setupIsPortable reports whether what setup made would work in another folder. A
// Python environment, for one, names its own. A setup that made nothing here did its work elsewhere.
func (s *Slot) setupIsPortable() bool {
	made := s.site.state.Setup
	paths := slices.Concat(made.Ignored, git.Paths(slices.DeleteFunc(slices.Clone(made.Edits), func(e git.Edit) bool { return e.New == git.Entry{} })))
	fetched, _ := fs.Glob(os.DirFS(s.site.modules()), "*/modules") // the pattern is sound
	if len(paths) == 0 || len(made.Submodules) > 0 || len(fetched) > 0 || disk.Exists(s.site.admin.Path("modules")) {
		return false
	}
	return !slices.ContainsFunc(paths, func(file string) bool { return disk.Mentions(filepath.Join(s.Dir(), file), s.Dir()) })
}

// freeze makes an image of the slot as setup left it. It fails only if it leaves the slot unusable.
func (s *Slot) freeze(ctx context.Context) error {
	site, store := s.site, s.pool.images
	state, parent := s.imageKind(ctx), site.image
	state.Commit, state.Setup, state.Included = s.Base(), site.state.Setup, site.state.Included
	if state.Strategy == Clone {
		parent = nil
	}
	i, err := store.begin(state, parent)
	if err != nil {
		return nil //nolint:nilerr // the others run setup themselves
	}
	if state.Strategy == Clone {
		err := s.clone(ctx, s.Dir(), site.record(indexFile), i.files(), i.path(indexFile), true)
		if store.finish(i, errors.Join(err, disk.Remove(i.files()+"/.git"))) == nil {
			store.release(i)
		}
		return nil
	}
	// What setup left running may hold the mount, and would go on writing to the layer.
	if err := errors.Join(disk.CopyIndex(site.record(indexFile), i.path(indexFile)), cow.Unmount(s.Dir())); err != nil {
		_ = store.finish(i, err)
		return site.mount()
	}
	upper := site.layers().Upper
	site.census = nil
	if err := store.finish(i, errors.Join(disk.Remove(upper+"/.git"), os.Rename(upper, i.files()))); err != nil {
		return err
	}
	store.release(site.image)
	site.standOn(i)
	if err := site.saveState(); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(upper, 0o777), site.mount(), site.admin.Link()); err != nil {
		return err
	}
	s.takeCensus()
	return nil
}
