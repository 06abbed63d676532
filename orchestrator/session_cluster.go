package orchestrator

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/overlap"
	"coppice/orchestrator/internal/protocol"
)

// presenceEvery is how often a session on a cluster says that it is still there.
const presenceEvery = 5 * time.Second

// Elsewhere reports whether the session joined a cluster from another clone than the orchestrator's, where it can get no worktree.
func (s *Session) Elsewhere() bool { return s.joined.Elsewhere }

// locate adds to a join what an orchestrator on another machine cannot see. It also frees
// the names of this clone's sessions that were killed, which that would notice only later.
func (c *Client) locate(ctx context.Context, request *protocol.JoinRequest) error {
	project, elsewhere, err := c.whereabouts(ctx)
	if err != nil || project == "" {
		return err
	}
	request.Clone, request.Birth = c.home.Clone(), proc.Birth(os.Getpid())
	if !elsewhere {
		return nil
	}
	sessions, err := call(ctx, c, protocol.Sessions, protocol.None{})
	for _, s := range sessions {
		if s.Live && s.Clone == request.Clone && s.Birth != proc.Birth(s.PID) {
			_, leaveErr := call(ctx, c, protocol.Leave, protocol.LeaveRequest{Address: s.Address, PID: s.PID})
			err = errors.Join(err, leaveErr)
		}
	}
	return err
}

// stayPresent speaks up, and shows its work, until Close. It does so beside the orchestrator too, since the next may be elsewhere.
func (s *Session) stayPresent() {
	if s.joined.Clone == "" || s.joined.PID != os.Getpid() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	reporter := &overlap.Reporter{
		Repo: s.client.repo, Session: protocol.Holder{Address: s.joined.Address, PID: s.joined.PID},
		Scratch: s.client.home.SessionScratch(s.joined.Address), Warn: s.client.options.Warn,
	}
	var reporting sync.Mutex
	s.fallSilent = func() {
		cancel()
		reporting.Lock() // its git processes end first
		defer reporting.Unlock()
	}
	request := protocol.LeaveRequest{Address: s.joined.Address, PID: s.joined.PID}
	go func() {
		for ctx.Err() == nil {
			_ = s.client.ifDaemonLives(ctx, func(bus *messaging.Bus) (err error) { // whoever is the orchestrator by then hears the next
				connected, hangUp := context.WithCancel(ctx)
				defer hangUp()
				go func() {
					reporting.Lock()
					defer reporting.Unlock()
					reporter.Run(connected, bus)
				}()
				for ; err == nil; time.Sleep(presenceEvery) {
					_, err = protocol.StillHere.Call(ctx, bus, request)
				}
				return err
			})
			time.Sleep(time.Second)
		}
	}()
}
