package lsp

import (
	"context"
	"slices"
	"sync"
	"time"
)

// longIdle is how long a server is safe from an agent that only wants diagnostics.
const longIdle = 2 * time.Minute

// Pool bounds the number of servers. Its zero value is ready, and safe for concurrent use.
type Pool struct {
	mu sync.Mutex
	// servers holds all that run or are starting, least recently used first.
	servers []*server
	// freed is closed when a server is released or gone.
	freed chan struct{}
}

// admit gives s a place, as a server in use, if need be by ending one that is idle.
// With urgent it waits for that; without, it takes only what nobody will miss.
func (p *Pool) admit(ctx context.Context, s *server, limit int, urgent bool) bool {
	for {
		p.mu.Lock()
		idle := slices.IndexFunc(p.servers, func(other *server) bool {
			return !other.idleSince.IsZero() && (urgent || time.Since(other.idleSince) > longIdle)
		})
		switch {
		case len(p.servers) < limit:
			p.servers = append(p.servers, s)
			p.mu.Unlock()
			return true
		case idle >= 0:
			evicted := p.servers[idle]
			p.servers = append(slices.Delete(p.servers, idle, idle+1), s)
			p.mu.Unlock()
			evicted.stop()
			return true
		case !urgent:
			p.mu.Unlock()
			return false
		}
		if p.freed == nil {
			p.freed = make(chan struct{})
		}
		freed := p.freed
		p.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return false
		}
	}
}

// use keeps s from being evicted until it is released. It reports false if s has lost its place.
func (p *Pool) use(s *server) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.idleSince = time.Time{}
	return slices.Contains(p.servers, s)
}

func (p *Pool) release(s *server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drop(s) {
		s.idleSince, p.servers = time.Now(), append(p.servers, s)
	}
}

// end stops s, and only then frees its place.
func (p *Pool) end(s *server) {
	s.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(s)
}

func (p *Pool) drop(s *server) (held bool) {
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
	held = slices.Contains(p.servers, s)
	p.servers = slices.DeleteFunc(p.servers, func(other *server) bool { return other == s })
	return held
}
