package post

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/internal/proc"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

var sessionName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]{0,63}$`) }) // too slow to compile at every start

// Sessions returns all that have ever joined, by name.
func (o *Office) Sessions() []record.Session {
	sessions := o.storedSessions()
	for i := range sessions {
		sessions[i] = o.listed(sessions[i])
	}
	slices.SortFunc(sessions, func(a, b record.Session) int { return strings.Compare(a.Name, b.Name) })
	return sessions
}

func (o *Office) storedSessions() []record.Session {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Values(o.sessions))
}

func (o *Office) stored(address record.Address) (record.Session, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	session, ok := o.sessions[address]
	return session, ok
}

// listed returns a session as others see it.
func (o *Office) listed(s record.Session) record.Session {
	s.Live, s.Elsewhere, s.Token = o.presence.lives(s), o.presence.elsewhere(s), ""
	return s
}

// Session returns the one at an address, as Sessions lists it.
func (o *Office) Session(address record.Address) (record.Session, bool) {
	session, ok := o.stored(address)
	return o.listed(session), ok
}

func (o *Office) sessionNamed(name string) (record.Session, bool) {
	o.mu.Lock()
	address := o.named[name]
	o.mu.Unlock()
	return o.Session(address)
}

func (o *Office) join(_ context.Context, request protocol.JoinRequest) (record.Session, error) {
	switch lower := strings.ToLower(request.Name); {
	case !sessionName().MatchString(request.Name):
		return record.Session{}, refuse("%.80q cannot be a session's name: use at most 64 letters, digits, dots, hyphens and underscores", request.Name)
	case lower == record.User().Name || lower == record.Coppice().Name:
		return record.Session{}, refuse("the name %q is reserved", request.Name)
	case request.Token == "" || request.PID <= 0:
		return record.Session{}, refuse("a session needs a token and a process")
	}
	o.joining.Lock()
	defer o.joining.Unlock()
	s := o.seatFor(request)
	if !o.listed(s).Live {
		s.PID, s.Birth, s.Joined, s.Client = request.PID, cmp.Or(request.Birth, proc.Birth(request.PID)), time.Now(), ""
		s.Clone = request.Clone
		o.presence.heard.Store(s.Address, time.Now())
	}
	s.Token, s.Dir, s.Client = request.Token, request.Dir, cmp.Or(request.Client, s.Client)
	return o.listed(s), o.keep(s)
}

// seatFor returns the session that has the token, or else the first whose name is to be had.
func (o *Office) seatFor(request protocol.JoinRequest) record.Session {
	for _, s := range o.storedSessions() {
		if s.Token == request.Token {
			return s
		}
	}
	for n, name := 2, request.Name; ; n, name = n+1, fmt.Sprintf("%s-%d", request.Name, n) {
		holder, known := o.sessionNamed(name)
		if !known {
			return record.Session{Name: name, Address: record.SessionAddress(rand.Text())}
		}
		if !holder.Live {
			return holder
		}
	}
}

// keep needs o.joining.
func (o *Office) keep(s record.Session) error {
	if err := add(o, record.Sessions, s.Address, s); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sessions[s.Address], o.named[s.Name] = s, s.Address
	return nil
}

// amend stores what change makes of a session, if it reports a change.
func (o *Office) amend(address record.Address, change func(*record.Session) bool) error {
	o.joining.Lock()
	defer o.joining.Unlock()
	s, ok := o.stored(address)
	if !ok {
		return refuse("there is no session %q", address)
	}
	if !change(&s) {
		return nil
	}
	return o.keep(s)
}

func (o *Office) leave(_ context.Context, request protocol.LeaveRequest) (protocol.None, error) {
	return protocol.None{}, o.amend(request.Address, func(s *record.Session) bool {
		held := s.PID == request.PID
		s.PID = 0
		return held
	})
}

func (o *Office) setWakeup(_ context.Context, request protocol.WakeupRequest) (protocol.None, error) {
	if ref, ok := request.Address.Task(); ok {
		return protocol.None{}, o.agents.SetWakeup(ref, request.Wakeup)
	}
	err := o.amend(request.Address, func(s *record.Session) bool {
		s.Wakeup = request.Wakeup
		return true
	})
	if err == nil && request.Wakeup != nil {
		o.watchWakeup(request.Address, *request.Wakeup)
	}
	return protocol.None{}, err
}

// watchWakeup mails a session's wakeup when it is due, unless it has been replaced.
func (o *Office) watchWakeup(address record.Address, w record.Wakeup) {
	time.AfterFunc(w.NextLook(), func() {
		_ = o.amend(address, func(s *record.Session) bool { // a failed write ends the daemon
			if o.ctx.Err() != nil || s.Wakeup == nil || s.Wakeup.Key() != w.Key() {
				return false
			}
			if w.NextLook() > 0 {
				o.watchWakeup(address, w)
				return false
			}
			s.Wakeup = nil
			return o.Deliver(o.ctx, address, w.Key(), w.Message()) == nil
		})
	})
}
