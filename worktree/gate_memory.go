package worktree

import (
	"maps"
	"sync"
)

// maxRemembered is the size of one generation of verdicts.
const maxRemembered = 1024

// gateMemory remembers the latest verdicts, in two generations.
type gateMemory struct {
	mu           sync.Mutex
	young, older map[string]gateRun
}

func (m *gateMemory) get(key string) (gateRun, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	run, ok := m.young[key]
	if !ok {
		run, ok = m.older[key]
	}
	return run, ok
}

func (m *gateMemory) put(key string, run gateRun) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || len(m.young) >= maxRemembered {
		m.older, m.young = m.young, map[string]gateRun{}
	}
	delete(m.older, key)
	m.young[key] = run
}

func (m *gateMemory) forgetFailures() {
	m.mu.Lock()
	defer m.mu.Unlock()
	red := func(_ string, run gateRun) bool { return !run.green }
	maps.DeleteFunc(m.young, red)
	maps.DeleteFunc(m.older, red)
}
