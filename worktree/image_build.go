package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"coppice/internal/disk"
	"coppice/internal/git"
	"coppice/worktree/internal/cow"
)

const (
	// maxLayers bounds the layers under an overlay, each of which slows the lookup of a name.
	maxLayers = 8
	// A new slot writes the files in which its commit differs from its image's. Beyond so many, it makes an image for others too.
	overlayDrift, cloneDrift = 64, 2000
)

// imageKind describes the images that the slot can be made from, without setup.
func (s *Slot) imageKind(ctx context.Context) imageState {
	return imageState{Strategy: s.lease.Strategy, Rootless: s.lease.Strategy == Overlay && s.pool.try(ctx).rootless}
}

// imageFor returns an image at or near the slot's base, counted as in use. If one has what setup makes, it is that.
func (s *Slot) imageFor(ctx context.Context, want *listing) (*image, error) {
	store := s.pool.images
	select {
	case store.building <- struct{}{}:
		defer func() { <-store.building }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	near, drift := s.nearestSetUp(ctx)
	if near == nil {
		near, drift = s.nearestImage(ctx, s.imageKind(ctx))
	}
	switch {
	case near == nil:
		return s.checkOutImage(ctx)
	case drift <= overlayDrift, near.Strategy == Clone && drift <= cloneDrift, len(near.layers()) >= maxLayers:
		return near, nil
	}
	defer store.release(near)
	if near.Setup.Command == "" && drift > want.count()/2 {
		return s.checkOutImage(ctx)
	}
	return s.moveImage(ctx, near)
}

// nearestImage returns the usable image of a kind that differs from the base in the
// fewest files, counted as in use. One that has no room for another layer must be near.
func (s *Slot) nearestImage(ctx context.Context, kind imageState) (near *image, drift int) {
	candidates := s.pool.images.candidates(kind)
	for _, i := range candidates {
		edits, err := s.repo.git().Edits(ctx, i.Commit, s.Base())
		far := len(edits) > overlayDrift && len(i.layers()) >= maxLayers
		if err != nil || far || near != nil && len(edits) >= drift || !s.holdsAfter(i, edits) || !s.isIntact(ctx, i) {
			continue
		}
		if near, drift = i, len(edits); drift <= overlayDrift {
			break
		}
	}
	s.pool.images.release(slices.DeleteFunc(candidates, func(i *image) bool { return i == near })...)
	return near, drift
}

// holdsAfter reports whether edits leave the rest of an image as it should be.
func (s *Slot) holdsAfter(i *image, edits []git.Edit) bool {
	return !slices.ContainsFunc(edits, func(e git.Edit) bool {
		if i.Setup.Command == "" {
			return path.Base(e.Path) == ".gitattributes"
		}
		return steersGit(e.Path) || e.Old.IsSubmodule() || s.lease.Setup.reads(e.Path) || i.Setup.edited(e.Path)
	})
}

// isIntact has git compare an old image with its index, once.
func (s *Slot) isIntact(ctx context.Context, i *image) bool {
	if i.intact {
		return disk.Exists(i.path(indexFile)) // it may have been deleted by hand
	}
	probe, err := s.pool.images.begin(i.imageState, i)
	if err != nil {
		return false
	}
	defer func() { _ = probe.remove() }() // the next daemon tries again
	dir := i.files()
	if i.Strategy == Overlay {
		dir, err = probe.mount()
	}
	i.intact = err == nil && disk.CopyIndex(i.path(indexFile), probe.path(indexFile)) == nil && s.inImage(probe, dir).Matches(ctx)
	return i.intact
}

func (s *Slot) inImage(i *image, dir string) git.Checkout {
	return s.repo.git().Checkout(string(s.site.admin), dir).WithIndex(i.path(indexFile)).WithModes(s.pool.modes.Kept)
}

// mount shows a new image's files over its parent's, and returns where.
func (i *image) mount() (string, error) {
	view := cow.Overlay{Dir: i.path("view"), Upper: i.files(), Work: i.path("work"), Lower: i.parent.layers(), Rootless: i.Rootless}
	return view.Dir, errors.Join(os.Mkdir(i.files(), 0o777), view.Mount())
}

func (s *Slot) checkOutImage(ctx context.Context) (*image, error) {
	state := s.imageKind(ctx)
	state.Commit = s.Base()
	i, err := s.pool.images.begin(state, nil)
	if err != nil {
		return nil, err
	}
	if err = os.Mkdir(i.files(), 0o777); err == nil {
		err = s.inImage(i, i.files()).ForceFiles(ctx, s.Base())
	}
	return i, s.pool.images.finish(i, err)
}

// moveImage makes an image at the base out of another, by writing only the files that differ.
func (s *Slot) moveImage(ctx context.Context, from *image) (*image, error) {
	state, parent := from.imageState, from
	if state.Commit = s.Base(); from.Strategy == Clone {
		parent = nil
	}
	if state.Setup.Command != "" {
		state.Setup.Commit = s.Base()
	}
	i, err := s.pool.images.begin(state, parent)
	if err != nil {
		return nil, err
	}
	dir := i.files()
	if from.Strategy == Clone {
		err = s.clone(ctx, from.files(), from.path(indexFile), dir, i.path(indexFile), state.Setup.Command != "")
	} else if dir, err = i.mount(); err == nil {
		err = disk.CopyIndex(from.path(indexFile), i.path(indexFile))
	}
	if g := s.inImage(i, dir); err == nil && g.Switch(ctx, from.Commit, s.Base()) != nil {
		_ = g.Matches(ctx) // which forgives files that were only touched
		err = g.Switch(ctx, from.Commit, s.Base())
	}
	return i, s.pool.images.finish(i, errors.Join(err, cow.Detach(i.path("view")), disk.Remove(i.path("work"))))
}

// clone copies a checkout and its index. What setup built must keep its times, or it would be built again.
func (s *Slot) clone(ctx context.Context, from, fromIndex, to, toIndex string, setUp bool) error {
	if err := errors.Join(disk.Remove(to), disk.CopyIndex(fromIndex, toIndex), cow.Clone(ctx, from, to, setUp)); err != nil {
		return err
	}
	if setUp {
		// git counts in seconds, and would miss an edit in this one that kept an old time.
		defer time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + clockTick)))
	}
	return s.repo.git().Checkout(string(s.site.admin), to).WithIndex(toIndex).Adopt(ctx)
}

// furnish gives a new site the files of an image.
func (s *Slot) furnish(ctx context.Context, want *listing) (err error) {
	i, err := s.imageFor(ctx, want)
	if err != nil {
		return err
	}
	site, index := s.site, s.site.record(indexFile)
	site.standOn(i)
	site.state.Setup, site.state.Included = i.Setup, i.Included
	if i.Strategy == Clone {
		err = s.clone(ctx, i.files(), i.path(indexFile), s.Dir(), index, i.Setup.Command != "")
	} else {
		err = errors.Join(os.Mkdir(site.layers().Upper, 0o777), disk.CopyIndex(i.path(indexFile), index), site.mount())
	}
	if err = errors.Join(err, site.admin.Link()); err != nil {
		return err
	}
	files, err := s.pool.listings.get(ctx, s.repo.git(), i.Commit)
	if err == nil {
		site.holds(files)
		s.takeCensus()
	}
	return err
}

func (s *site) standOn(i *image) { s.image, s.state.Image = i, filepath.Base(i.dir) }

func (s *site) layers() cow.Overlay {
	return cow.Overlay{Dir: s.dir, Upper: s.record(upperFolder), Work: s.record("work"), Lower: s.image.layers(), Rootless: s.image != nil && s.image.Rootless}
}

// unmount also removes the kernel's folder, whose permissions would stop a person's rm -r.
func (s *site) unmount(how func(dir string) error) error {
	if s.state.Strategy != Overlay {
		return nil
	}
	if err := how(s.dir); err != nil {
		return err
	}
	return disk.Remove(s.layers().Work + "/work")
}

// mount makes an overlay's files appear in its folder. Other sites have them there always.
func (s *site) mount() error {
	switch {
	case s.state.Strategy != Overlay:
		return nil
	case s.image == nil:
		return errors.New("the shared checkout under its overlay is gone")
	}
	return s.layers().Mount()
}
