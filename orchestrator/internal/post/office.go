// Package post is the post office: mailboxes, sessions and the directory. All
// mail is in one stream and unread mail also in memory, so a mailbox costs no
// consumer and no goroutine. Readers ask for their mail, and may wait for it.
package post

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// Agents is the side of the engine that knows the agents.
type Agents interface {
	// Find returns the agents that a name can mean: RUN/ID, or an id in these runs.
	Find(ctx context.Context, name string, in Scope) ([]protocol.Entry, error)
	// Describe returns one agent.
	Describe(ctx context.Context, ref record.TaskRef) (protocol.Entry, error)
	// List returns the agents that the directory shows.
	List(ctx context.Context, request protocol.DirectoryRequest) ([]protocol.Entry, error)
	// Accepts says why an agent cannot be sent mail, if it cannot.
	Accepts(ctx context.Context, to protocol.Entry, env []string) error
	// Env returns an active run's environment.
	Env(run string) []string
	// Mailed is told of a stored message, and returns when its effect is stored too.
	Mailed(ctx context.Context, m record.Message, request protocol.SendRequest) error
	// SetWakeup replaces a working agent's wakeup.
	SetWakeup(ref record.TaskRef, wakeup *record.Wakeup) error
}

// Scope is a set of runs: the active ones, unless a field says otherwise.
type Scope struct {
	Run string
	// Ended means the runs that ended lately, the latest first.
	Ended bool
}

// Office keeps the mail of one repository. It is safe for concurrent use.
type Office struct {
	ctx      context.Context
	abort    context.CancelCauseFunc
	bus      *messaging.Bus
	presence presence

	// agents is set when served is closed. Those who write to the office start before that.
	agents Agents
	served chan struct{}

	// joining is held from choosing a session's record until that is stored.
	joining sync.Mutex

	mu         sync.Mutex
	boxes      map[record.Address]*mailbox
	stubs      map[string]*stub // by message id
	sessions   map[record.Address]record.Session
	named      map[string]record.Address // of sessions
	annotators []func(*protocol.Entry)
}

// mailbox is all that the office knows of an address. Office.mu guards its fields.
type mailbox struct {
	// storing orders the writes of messages, and marking those of marks.
	storing, marking sync.Mutex

	last    uint64
	mark    record.Mark
	unread  []record.Message
	changed chan struct{} // made by who waits

	sent    []*stub
	limiter *rate.Limiter
	// heard counts the messages from agents and sessions, and guided is when a person last wrote.
	heard   int
	guided  time.Time
	rallies map[record.Address]rally
}

// stub is what is remembered of a message once it has been read.
type stub struct {
	protocol.Receipt
	from record.Address
	seq  uint64
}

// Open loads the mail. The office works until ctx ends, and calls abort when
// the store cannot be written.
func Open(ctx context.Context, bus *messaging.Bus, abort context.CancelCauseFunc) (*Office, error) {
	o := &Office{
		ctx: ctx, abort: abort, bus: bus, served: make(chan struct{}),
		boxes: map[record.Address]*mailbox{}, stubs: map[string]*stub{},
		sessions: map[record.Address]record.Session{}, named: map[string]record.Address{},
	}
	if err := errors.Join(record.Mail.Create(ctx, bus), record.Marks.Create(ctx, bus), record.Sessions.Create(ctx, bus)); err != nil {
		return nil, err
	}
	marks, marksErr := record.Marks.Latest(ctx, bus)
	sessions, sessionsErr := record.Sessions.Latest(ctx, bus)
	mail, _, mailErr := record.Mail.Read(ctx, bus, record.EveryKey, 0)
	if err := errors.Join(marksErr, sessionsErr, mailErr); err != nil {
		return nil, fmt.Errorf("open the post office: %w", err)
	}
	for _, mark := range marks {
		box := o.box(mark.Address)
		box.mark, box.last = mark, mark.Through
	}
	for _, session := range sessions {
		o.sessions[session.Address], o.named[session.Name] = session, session.Address
	}
	for _, m := range mail {
		o.file(m)
	}
	return o, nil
}

// Serve answers requests, and sends the wakeups of sessions.
func (o *Office) Serve(agents Agents) error {
	o.agents = agents
	close(o.served)
	for _, session := range o.storedSessions() {
		if session.Wakeup != nil {
			o.watchWakeup(session.Address, *session.Wakeup)
		}
	}
	return errors.Join(
		protocol.SendAsUser.Handle(o.ctx, o.bus, o.sendAsUser),
		protocol.Send.Handle(o.ctx, o.bus, o.sendAsPeer),
		protocol.Sent.Handle(o.ctx, o.bus, o.listSent),
		protocol.Fetch.Handle(o.ctx, o.bus, o.fetch),
		protocol.MarkRead.Handle(o.ctx, o.bus, o.markRead),
		protocol.Directory.Handle(o.ctx, o.bus, o.Directory),
		protocol.SetWakeup.Handle(o.ctx, o.bus, o.setWakeup),
		protocol.Join.Handle(o.ctx, o.bus, o.join),
		protocol.StillHere.Handle(o.ctx, o.bus, o.stillHere),
		protocol.Leave.Handle(o.ctx, o.bus, o.leave),
		protocol.Sessions.Handle(o.ctx, o.bus, func(context.Context, protocol.None) ([]record.Session, error) { return o.Sessions(), nil }),
	)
}

// box needs o.mu.
func (o *Office) awaitServed() error {
	select {
	case <-o.served:
		return nil
	case <-o.ctx.Done():
		return messaging.ErrDisconnected
	}
}

func (o *Office) box(address record.Address) *mailbox {
	if o.boxes[address] == nil {
		o.boxes[address] = &mailbox{}
	}
	return o.boxes[address]
}

func (o *Office) lockedBox(address record.Address) *mailbox {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.box(address)
}

// add stores a record. After a failure nobody knows what the store holds, so
// the daemon ends, and the request is repeated with the next.
func add[Record any](o *Office, journal messaging.Journal[Record], key record.Address, r Record) error {
	if err := journal.Add(o.ctx, o.bus, string(key), r); err != nil {
		o.abort(err)
		return messaging.ErrDisconnected
	}
	return nil
}

func (b *mailbox) announce() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// await returns when ready, which is called under o.mu, holds for a mailbox, or after patience.
func (o *Office) await(address record.Address, patience time.Duration, ready func(*mailbox) bool) error {
	timeUp := time.After(patience)
	for {
		o.mu.Lock()
		box := o.box(address)
		if ready(box) || patience <= 0 {
			o.mu.Unlock()
			return nil
		}
		if box.changed == nil {
			box.changed = make(chan struct{})
		}
		changed := box.changed
		o.mu.Unlock()
		select {
		case <-changed:
		case <-timeUp:
			return nil
		case <-o.ctx.Done():
			return messaging.ErrDisconnected
		}
	}
}

func refuse(format string, args ...any) error { return messaging.Refusal(fmt.Sprintf(format, args...)) }
