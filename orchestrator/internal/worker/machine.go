package worker

import (
	"slices"
	"sync"

	"coppice/agents"
	"coppice/configs"
	"coppice/internal/proc"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

const bypass = "bypassPermissions"

// Machine is what a remote worker brings of its own: keys, trust, settings and a sandbox.
type Machine struct {
	Place  authority.Place
	Config configs.Config
	// Confine is nil if there is no sandbox.
	Confine *worktree.Confinement

	mu   sync.Mutex
	runs map[string]*guest
}

// guest is a run with attempts on this machine, which share a kit.
type guest struct {
	env      []string
	kit      func() (*agents.Kit, error)
	loaded   bool
	attempts int
}

func (m *Machine) env() []string { return proc.MarkKeys(m.Place.Env, m.Config.KeyVariables()) }

// Supplies serves as Options.Supplies.
func (m *Machine) Supplies(run string) (env []string, kit func() (*agents.Kit, error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.runs[run].env, m.runs[run].kit
}

// enter fits a lease to this machine, and has Supplies serve its run until leave is called.
func (m *Machine) enter(run string, lease *protocol.Lease, variables []string) (leave func()) {
	m.fit(lease)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.runs == nil {
		m.runs = map[string]*guest{}
	}
	g := m.runs[run]
	if g == nil {
		g = &guest{env: slices.Concat(m.env(), variables)}
		place, config := m.Place, lease.Config
		place.Env = g.env
		g.kit = sync.OnceValues(func() (*agents.Kit, error) {
			g.loaded = true
			return place.Kit(config)
		})
		m.runs[run] = g
	}
	g.attempts++
	return func() {
		m.mu.Lock()
		g.attempts--
		last := g.attempts == 0
		if last {
			delete(m.runs, run)
		}
		m.mu.Unlock()
		if last && g.loaded {
			if kit, err := g.kit(); err == nil {
				kit.Close()
			}
		}
	}
}

// fit leaves a lease no more authority than this machine's own settings give.
func (m *Machine) fit(lease *protocol.Lease) {
	limit := m.Config.PermissionMode
	given := agents.NewAuthority(lease.Config.PermissionMode, lease.Plan).Within(limit)
	lease.Config, lease.Root = m.Config.Serving(lease.Config), m.Place.Root
	lease.Config.PermissionMode, lease.Plan = given.Mode, given.Planning
	if spawn := lease.Spec.Spawn; spawn != nil {
		spawn.Authority = spawn.Authority.Within(limit)
	}
	if author := lease.Spec.Author; author != nil {
		author.Authority = author.Authority.Within(limit)
	}
	if lease.Confine = nil; given.Mode != bypass && m.Confine != nil {
		box := *m.Confine
		box.Hidden = m.Place.Expand(lease.Config.Sandbox.Hidden)
		lease.Confine = &box
	}
}
