package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"coppice/internal/disk"
	"coppice/internal/git"
)

// The pool leaves this much of the disk free, or a twentieth of a small one.
const diskReserve = 1 << 30

// explainFull adds the remedy to a full disk. git's errors have it already.
func explainFull(err error) error {
	if _, byGit := errors.AsType[*git.Error](err); !byGit && errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("the disk is full; free some space, for instance with `coppice gc`: %w", err)
	}
	return err
}

// shortage says what is wrong with the disk, or "".
func (p *Pool) shortage() string {
	free, total, err := p.space(p.dir)
	reserve := min(diskReserve, total/20)
	if err != nil || free >= reserve {
		return "" // if space cannot be measured, a write will tell
	}
	return fmt.Sprintf("only %s is free on the disk of %s; tasks start again at %s",
		humanize.IBytes(free), p.dir, humanize.IBytes(reserve))
}

// takeWithRoom takes a site once there is room, removing idle ones to make it.
// The gate does not wait: finished work should land, and it has few slots.
func (p *Pool) takeWithRoom(ctx context.Context, kind string, l Lease) (*site, error) {
	for told := false; ; told = true {
		s := p.take(kind, l)
		why := p.shortage()
		for why != "" && p.removeColdest() {
			why = p.shortage()
		}
		if why == "" || kind == gateKind {
			return s, nil
		}
		if disk.Exists(s.dir) {
			p.giveBack(s, p.remove(s))
			if p.shortage() == "" {
				return p.take(kind, l), nil
			}
		} else {
			p.giveBack(s, nil)
		}
		if !told && l.Waiting != nil {
			l.Waiting(why)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(p.spacePoll):
		}
	}
}

// takeColdest returns the site that has been idle longest, or nil.
func (p *Pool) takeColdest() *site {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	s := p.idle[0]
	p.idle = p.idle[1:]
	return s
}

func (p *Pool) removeColdest() bool {
	s := p.takeColdest()
	if s != nil {
		p.giveBack(s, p.remove(s))
	}
	return p.images.collect(false) > 0 || s != nil
}

// SlotInfo describes a slot.
type SlotInfo struct {
	Dir   string
	Bytes int64
	InUse bool
	// Held says why the slot was set aside, perhaps with work that is not pinned.
	Held string
}

// Slots describes every slot, in order of number. It reads all their folders. What slots share is counted with the first.
func (p *Pool) Slots() []SlotInfo {
	p.mu.Lock()
	var infos []SlotInfo
	for _, number := range slices.Sorted(maps.Keys(p.sites)) {
		s := p.sites[number]
		infos = append(infos, SlotInfo{Dir: s.dir, InUse: s.held == "" && !slices.Contains(p.idle, s), Held: s.held})
	}
	p.mu.Unlock()
	for i := range infos {
		infos[i].Bytes = sizeOf(infos[i].Dir)
	}
	if len(infos) > 0 {
		infos[0].Bytes += disk.Size(p.images.dir)
	}
	return infos
}

// sizeOf leaves out what an overlay shares. A clone's shared blocks cannot be told from its own.
func sizeOf(dir string) int64 {
	if upper := (&site{dir: dir}).record(upperFolder); disk.Exists(upper) {
		return disk.Size(upper)
	}
	return disk.Size(dir)
}

// removeCaches deletes the sandboxes' build caches, if no slot is left to use them.
func (p *Pool) removeCaches() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.sites) > 0 {
		return nil
	}
	return disk.Remove(filepath.Join(p.dir, cachesFolder))
}

// Trim removes the idle slots and returns them. It never touches one that is in use or set aside.
func (p *Pool) Trim(ctx context.Context, dryRun bool) ([]SlotInfo, error) {
	if dryRun {
		return slices.DeleteFunc(p.Slots(), func(s SlotInfo) bool { return s.InUse || s.Held != "" }), nil
	}
	var removed []SlotInfo
	for ctx.Err() == nil {
		s := p.takeColdest()
		if s == nil {
			if shared := p.images.collect(false); len(removed) > 0 {
				removed[0].Bytes += shared
			}
			return removed, p.removeCaches()
		}
		info := SlotInfo{Dir: s.dir, Bytes: sizeOf(s.dir)}
		err := p.remove(s)
		p.giveBack(s, err)
		if err != nil {
			return removed, fmt.Errorf("remove %s: %w", s.dir, err)
		}
		removed = append(removed, info)
	}
	return removed, context.Cause(ctx)
}
