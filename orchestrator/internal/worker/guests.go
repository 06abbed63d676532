package worker

import (
	"sync"

	"coppice/agents"
	"coppice/orchestrator/internal/authority"
)

// guests holds the runs that have attempts on a remote worker. A run's attempts share a kit.
type guests struct {
	mu   sync.Mutex
	runs map[string]*guest
}

type guest struct {
	authority.Supplies
	attempts int
	// kit is set once an attempt has loaded it.
	kit *agents.Kit
}

// enter returns a run's supplies, which serve until leave is called. Only its first attempt's are used.
func (all *guests) enter(run string, fresh authority.Supplies) (_ authority.Supplies, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	g := all.runs[run]
	if g == nil {
		g = &guest{Supplies: fresh}
		g.Kit = sync.OnceValues(func() (_ *agents.Kit, err error) {
			g.kit, err = fresh.Kit()
			return g.kit, err
		})
		all.runs[run] = g
	}
	g.attempts++
	return g.Supplies, func() {
		all.mu.Lock()
		g.attempts--
		last := g.attempts == 0
		if last {
			delete(all.runs, run)
		}
		all.mu.Unlock()
		if last && g.kit != nil {
			g.kit.Close()
		}
	}
}
