package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"

	"coppice/internal/proc"
	"coppice/worktree/internal/cow"
)

// Strategy says how a new slot gets its files. The zero value is Reuse.
type Strategy string

// The strategies. Under each, a slot is reused and keeps its ignored files.
const (
	// Auto is the best of the others that works here.
	Auto Strategy = "auto"
	// Reuse checks out every file.
	Reuse Strategy = "reuse"
	// Overlay mounts a private layer over a shared checkout.
	Overlay Strategy = "overlay"
	// Clone shares the blocks of a checkout, by reflinks or clonefile.
	Clone Strategy = "clone"
)

// manyFiles is the size of repository from which Auto bears with what an overlay without root cannot do.
const manyFiles = 10000

// abilities is what the pool's folder has been found to allow.
type abilities struct {
	once               sync.Once
	noOverlay, noClone error
	rootless           bool
	files              int
}

func (p *Pool) try(ctx context.Context) *abilities {
	a := &p.abilities
	a.once.Do(func() {
		a.rootless, a.noOverlay = cow.ProbeOverlay(p.dir)
		a.noClone = cow.ProbeClone(p.dir)
		if a.noClone != nil && (a.rootless || errors.Is(a.noOverlay, syscall.EPERM)) {
			ctx := context.WithoutCancel(ctx)
			if head, err := p.repo.git().Here().Resolve(ctx, "HEAD"); err == nil {
				if l, err := p.listings.get(ctx, p.repo.git(), head); err == nil {
					a.files = l.count()
				}
			}
		}
	})
	return a
}

// Choose returns the strategy that leases get when they ask for wanted, and why. It fails if that does not work here.
func (p *Pool) Choose(ctx context.Context, wanted Strategy) (chosen Strategy, why string, err error) {
	switch wanted = cmp.Or(wanted, Reuse); wanted {
	case Auto:
		chosen, why = p.try(ctx).best()
		return chosen, why, nil
	case Reuse:
	case Overlay:
		if err = p.try(ctx).noOverlay; errors.Is(err, syscall.EPERM) {
			err = fmt.Errorf("%w; without root it needs user namespaces, and a daemon that was started with this setting (`coppice daemon stop` ends the old one)", err)
		}
	case Clone:
		if err = p.try(ctx).noClone; err != nil {
			err = fmt.Errorf("%w; it needs a file system such as btrfs, XFS or APFS", err)
		}
	default:
		err = errors.New("there is no such strategy")
	}
	if err != nil {
		return "", "", fmt.Errorf("the worktree strategy %s does not work in %s: %w", wanted, p.dir, err)
	}
	return wanted, "it was asked for", nil
}

func (a *abilities) best() (Strategy, string) {
	switch {
	case a.noOverlay == nil && !a.rootless:
		return Overlay, "overlays can be mounted"
	case a.noClone == nil:
		return Clone, "the file system can clone files"
	case a.noOverlay == nil && a.files >= manyFiles:
		return Overlay, "the repository is large, and overlays can be mounted in a user namespace"
	case a.noOverlay == nil || errors.Is(a.noOverlay, syscall.EPERM) && a.files < manyFiles:
		return Reuse, fmt.Sprintf("files cannot be cloned, and without root an overlay is tried only from %d files", manyFiles)
	}
	return Reuse, fmt.Sprintf("neither of the others works (%v; %v)", a.noOverlay, a.noClone)
}

// strategyFor gives a sparse lease a plain checkout, which costs only its paths.
func (p *Pool) strategyFor(ctx context.Context, l Lease) (Strategy, error) {
	if len(newCone(l.Paths)) > 0 {
		return Reuse, nil
	}
	chosen, _, err := p.Choose(ctx, l.Strategy)
	return chosen, err
}

// NeedsNamespace reports whether the pool would do better in a process started with
// proc.Command.Namespace: to mount overlays for wanted, or to recover the work in one.
func (p *Pool) NeedsNamespace(ctx context.Context, wanted Strategy) bool {
	p.mu.Lock()
	stranded := false
	for _, s := range p.sites {
		stranded = stranded || s.held != "" && s.state.Strategy == Overlay
	}
	p.mu.Unlock()
	if !stranded && wanted != Auto && wanted != Overlay || proc.InNamespace() {
		return false
	}
	a := p.try(ctx)
	pays := stranded || wanted == Overlay || a.files >= manyFiles
	return pays && errors.Is(a.noOverlay, syscall.EPERM) && cow.ProbeNamespace(ctx, p.procs, p.dir) == nil
}
