package post

import (
	"context"
	"sync"
	"time"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// absence is how long a session in another clone may be silent before it counts as away.
const absence = 30 * time.Second

// presence tells live sessions from others: by their process in this clone, and by their word elsewhere.
type presence struct {
	// clone is "" without a cluster.
	clone  string
	opened time.Time
	heard  sync.Map // time.Time by address
}

// InClone says which clone of a cluster the office is in. It comes before Serve.
func (o *Office) InClone(id string) { o.presence.clone, o.presence.opened = id, time.Now() }

func (p *presence) elsewhere(s record.Session) bool { return s.Clone != p.clone }

func (p *presence) lives(s record.Session) bool {
	if !p.elsewhere(s) {
		return s.PID > 0 && s.Birth != "" && s.Birth == proc.Birth(s.PID)
	}
	last := p.opened // it has yet to find this orchestrator
	if heard, ok := p.heard.Load(s.Address); ok {
		last = heard.(time.Time)
	}
	return s.PID > 0 && time.Since(last) < absence
}

func (o *Office) stillHere(_ context.Context, request protocol.LeaveRequest) (protocol.None, error) {
	if s, ok := o.stored(request.Address); ok && s.PID == request.PID {
		o.presence.heard.Store(s.Address, time.Now())
	}
	return protocol.None{}, nil
}
