package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"coppice/internal/proc"
)

const (
	defaultStartup = 30 * time.Second
	defaultCall    = 10 * time.Minute
)

var errClosed = errors.New("the run has ended")

// Host is where stdio servers run. They are shared, so Launcher and Dir must
// outlast every agent: neither can be an agent's slot.
type Host struct {
	Launcher proc.Launcher
	Dir      string
	// Env is given to servers. Its MCP_TIMEOUT and MCP_TOOL_TIMEOUT, in
	// milliseconds, limit a server's start and a call.
	Env []string
	// Keys names the providers' keys, which a server gets only if its entry's env sets them.
	Keys []string
}

func (h Host) limit(variable string, otherwise time.Duration) time.Duration {
	limit, _ := time.ParseDuration(proc.Getenv(h.Env, variable) + "ms") // zero unless it is a number
	return cmp.Or(max(limit, 0), otherwise)
}

// Pool owns servers, each of which starts on first use. It is safe for concurrent use.
type Pool struct {
	host   Host
	life   context.Context
	cancel context.CancelCauseFunc
	// running counts the goroutines that own a connection.
	running sync.WaitGroup

	mu      sync.Mutex // also guards every server's state
	servers map[string]*server
}

// NewPool returns a pool that has started nothing.
func NewPool(host Host) *Pool {
	life, cancel := context.WithCancelCause(context.Background())
	return &Pool{host: host, life: life, cancel: cancel, servers: map[string]*server{}}
}

// Set is the servers that one agent may use.
type Set struct{ servers []*server }

// Select returns the servers of entries. Equal entries share one server.
func (p *Pool) Select(entries []Entry) Set {
	p.mu.Lock()
	defer p.mu.Unlock()
	var set Set
	for _, entry := range Merge(entries) {
		key := entry.Name + string(entry.expanded.encode()) + entry.source.PluginRoot
		if p.servers[key] == nil {
			p.servers[key] = &server{pool: p, entry: entry}
		}
		set.servers = append(set.servers, p.servers[key])
	}
	return set
}

// Close ends every server, and returns when their processes are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel(errClosed)
	p.mu.Unlock()
	p.running.Wait()
}
