package proc

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	termGrace = 2 * time.Second
	killGrace = 10 * time.Second
)

// Group is a Launcher that can end everything it started. Its processes are
// known by a variable that they inherit, by their session and by their parents.
type Group struct {
	marker   string // NAME=/1/2/; a subgroup's marker extends its parent's
	children atomic.Uint64
	sessions *sessions
	// born is the uptime before which none of a subgroup's processes can have started.
	born int64
}

// NewGroup returns the group of owner. A group made later with the same owner,
// in any process, can kill what this one left behind.
func NewGroup(owner string) *Group {
	// The name differs by owner, so that a nested Coppice adds its own marker.
	sum := sha256.Sum256([]byte(owner))
	return &Group{
		marker:   fmt.Sprintf("COPPICE_OWNER_%X=/", sum[:8]),
		sessions: &sessions{byID: map[int]session{}},
	}
}

// Subgroup returns a group that can be killed by itself, or with g.
func (g *Group) Subgroup() *Group {
	return &Group{marker: fmt.Sprintf("%s%d/", g.marker, g.children.Add(1)), sessions: g.sessions, born: uptime()}
}

// Start implements Launcher.
func (g *Group) Start(ctx context.Context, c Command) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	cmd, err := prepare(c)
	if err != nil {
		return nil, err
	}
	own := g.Subgroup()
	cmd.Env = append(cmd.Env, own.marker)
	wait, err := startWithOutputs(cmd)
	if err != nil {
		return nil, err
	}
	p := &Process{pid: cmd.Process.Pid, done: make(chan struct{})}
	g.sessions.open(p.pid, own.marker)

	go func() {
		defer close(p.done)
		if c.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, ErrTimeout)
			defer cancel()
		}
		killed := make(chan error, 1)
		spare := context.AfterFunc(ctx, func() { killed <- own.Kill() })
		p.err = wait()
		g.sessions.leaderExited(p.pid)
		if !spare() {
			p.err = errors.Join(context.Cause(ctx), <-killed)
		}
	}()
	return p, nil
}

// Kill ends every process of g and of its subgroups, and returns when they are
// gone. They get SIGTERM first, so that git can remove its locks.
func (g *Group) Kill() error {
	start := time.Now()
	seen := map[int]bool{}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		pids, err := g.members(seen)
		if err != nil {
			return fmt.Errorf("list processes: %w", err)
		}
		if len(pids) == 0 {
			g.sessions.forget(g.marker)
			return nil
		}
		if time.Since(start) > killGrace {
			return fmt.Errorf("processes %v survive SIGKILL", pids)
		}
		for _, pid := range pids {
			switch {
			case time.Since(start) > termGrace:
				_ = syscall.Kill(pid, syscall.SIGKILL) // the next listing tells whether it worked
			case !seen[pid]:
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
			seen[pid] = true
		}
		time.Sleep(pause)
	}
}

// process is one living row of the system's process table.
type process struct {
	pid, parent, session int
	marked               bool
}

// members lists the group's processes. Those in seen stay members although the
// parent that gave them away has died.
func (g *Group) members(seen map[int]bool) ([]int, error) {
	table, err := listProcesses(g.marker, g.born)
	if err != nil {
		return nil, err
	}
	self := os.Getpid()
	table = slices.DeleteFunc(table, func(p process) bool { return p.pid == self })
	inSession := g.sessions.under(g.marker, table)
	found := map[int]bool{}
	for grown := true; grown; {
		grown = false
		for _, p := range table {
			if !found[p.pid] && (p.marked || seen[p.pid] || found[p.parent] || inSession[p.session]) {
				found[p.pid], inSession[p.session], grown = true, true, true
			}
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// sessions remembers the sessions that a group and its subgroups opened, to
// find processes that cleared their environment.
type sessions struct {
	mu   sync.Mutex
	byID map[int]session
}

type session struct {
	marker     string
	leaderless bool
}

func (s *sessions) open(id int, marker string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byID[id] = session{marker: marker}
}

func (s *sessions) leaderExited(id int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if opened, ok := s.byID[id]; ok && syscall.Kill(-id, 0) == nil {
		s.byID[id] = session{marker: opened.marker, leaderless: true}
	} else {
		delete(s.byID, id)
	}
}

func (s *sessions) forget(marker string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byID, func(_ int, opened session) bool {
		return opened.leaderless && strings.HasPrefix(opened.marker, marker)
	})
}

func (s *sessions) under(marker string, table []process) map[int]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range table {
		if s.byID[p.pid].leaderless {
			delete(s.byID, p.pid) // the id has passed to a stranger
		}
	}
	ids := map[int]bool{}
	for id, opened := range s.byID {
		if strings.HasPrefix(opened.marker, marker) {
			ids[id] = true
		}
	}
	return ids
}

// Alive reports whether a process exists and is no zombie.
func Alive(pid int) bool { return Birth(pid) != "" }

// hasMarker reports whether a variable of a NUL-separated environment starts with marker.
func hasMarker(environ []byte, marker string) bool {
	return strings.Contains("\x00"+string(environ), "\x00"+marker)
}
