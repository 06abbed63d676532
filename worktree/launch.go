package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"coppice/internal/proc"
)

// Ports come from below the ranges that Linux and macOS hand out by themselves.
const (
	firstPort    = 10000
	portsPerSlot = 20
	portRanges   = (32768 - firstPort) / portsPerSlot
)

// Start implements proc.Launcher. An empty or relative c.Dir is taken from the
// slot. The environment is the lease's, then the slot's variables, then c.Env.
func (s *Slot) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	return s.launch(c, func(c proc.Command) (*proc.Process, error) {
		if err := s.pull(ctx); err != nil {
			return nil, err
		}
		return s.procs.Start(ctx, c)
	})
}

// launch starts c with the slot's folder and variables, unless the lease has ended.
func (s *Slot) launch(c proc.Command, start func(proc.Command) (*proc.Process, error)) (*proc.Process, error) {
	s.launching.RLock()
	defer s.launching.RUnlock()
	if s.ended {
		return nil, errReleased
	}
	s.started.Store(true)
	if !filepath.IsAbs(c.Dir) {
		c.Dir = filepath.Join(s.Dir(), c.Dir)
	}
	c.Env = slices.Concat(s.lease.Env, []string{
		"PWD=" + c.Dir,
		"TMPDIR=" + s.TempDir(),
		"COPPICE_SLOT=" + strconv.Itoa(s.site.number),
		"COPPICE_PORT_BASE=" + strconv.Itoa(s.site.portBase()),
		"COPPICE_PORT_COUNT=" + strconv.Itoa(portsPerSlot),
	}, c.Env)
	return start(c)
}

// stopProcesses ends all that was started in the slot.
func (s *Slot) stopProcesses() error {
	s.launching.Lock()
	defer s.launching.Unlock()
	if !s.started.Load() {
		return nil
	}
	if inside := s.inside.Load(); inside != nil {
		inside.box.Stop()
		defer inside.git.Unlock()
	}
	if err := s.procs.Kill(); err != nil {
		return fmt.Errorf("end the worktree's processes: %w", err)
	}
	s.started.Store(false)
	return nil
}

// poolID tells the pools of one machine apart.
func (s *site) poolID() uint32 {
	sum := sha256.Sum256([]byte(filepath.Dir(s.dir)))
	return binary.BigEndian.Uint32(sum[:])
}

// portBase gives a pool's slots neighbouring ranges, from a place of the pool's own.
func (s *site) portBase() int {
	return firstPort + (int(s.poolID()%portRanges)+s.number)%portRanges*portsPerSlot
}

// tempDir is short, because tests put unix sockets in it, and stable, because
// Go's test cache is keyed by it.
func (s *site) tempDir() string {
	if unix.Access("/tmp", unix.W_OK) != nil {
		return s.record("tmp")
	}
	dir := fmt.Sprintf("/tmp/coppice-%d-%08x-%d", os.Getuid(), s.poolID(), s.number)
	if s.guest > 0 {
		dir += "." + strconv.Itoa(s.guest)
	}
	return dir
}
