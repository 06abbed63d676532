package orchestrator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"coppice/configs"
	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
)

// ticketVariable lets an MCP server or a hook act for the session that started its program.
const ticketVariable = "COPPICE_SESSION"

// SessionOptions says who joins.
type SessionOptions struct {
	// Name gets a number if a live session has it. Without one, this process joins the session
	// whose Env it has, or else takes the name of the program that started it.
	Name string
	// Program is the user's, if this process is going to start it.
	Program string
}

// Session is a program of the user's that agents and other sessions can reach. It
// lasts until Close or this process's end, whatever becomes of the daemon.
type Session struct {
	client *Client
	joined record.Session
	token  string
	// home is where the session works while it is in no other worktree.
	home string
	// program is the user's process, once that is known.
	program int
	// patience is how long a tool call may take.
	patience time.Duration
	// exiting keeps an offer of work and the start of its run together.
	exiting sync.Mutex
	// fallSilent is set while the session tells a cluster that it is there.
	fallSilent func()
}

var notInSessionName = regexp.MustCompile(`[^a-z0-9_-].*`)

// Join makes this process a session.
func (c *Client) Join(ctx context.Context, o SessionOptions) (*Session, error) {
	s := &Session{client: c, token: rand.Text(), home: cmp.Or(c.repo.Root(), c.repo.CommonDir())}
	if o.Program == "" {
		s.program, o.Program = proc.Starter(os.Getpid())
	}
	if name, token, ok := strings.Cut(c.ticket, ":"); ok && o.Name == "" {
		o.Name, s.token = name, token
	}
	if fallback := strings.Trim(notInSessionName.ReplaceAllString(strings.ToLower(o.Program), ""), "-"); fallback != record.Coppice().Name {
		o.Name = cmp.Or(o.Name, fallback)
	}
	if _, err := c.loadKit(); err != nil {
		return nil, err
	}
	request := protocol.JoinRequest{Name: cmp.Or(o.Name, "session"), Token: s.token, Dir: s.home, Client: o.Program, PID: os.Getpid()}
	err := c.locate(ctx, &request)
	if err == nil {
		s.joined, err = call(ctx, c, protocol.Join, request)
	}
	if err != nil {
		return nil, err
	}
	s.stayPresent()
	return s, nil
}

// Name returns the name that the session got.
func (s *Session) Name() string { return s.joined.Name }

// Env returns the environment in which `coppice mcp` and the mail hook act for this session.
func (s *Session) Env() []string {
	return append(slices.Clone(s.client.options.Env), ticketVariable+"="+s.joined.Name+":"+s.token)
}

// Close frees the name, if this process holds it. Work left in a worktree goes on a branch.
func (s *Session) Close() {
	if s.fallSilent != nil {
		s.fallSilent()
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.joined.PID == os.Getpid() {
		_ = s.client.ifDaemonLives(ctx, func(bus *messaging.Bus) error { // the process's end says the same
			_, err := protocol.Leave.Call(ctx, bus, protocol.LeaveRequest{Address: s.joined.Address, PID: s.joined.PID})
			return err
		})
	}
}

// moveTo tells the directory, and so the watch for overlaps, where the session works.
func (s *Session) moveTo(ctx context.Context, dir string) error {
	request := protocol.JoinRequest{Name: s.joined.Name, Token: s.token, Dir: dir, PID: os.Getpid(), Clone: s.joined.Clone}
	_, err := call(ctx, s.client, protocol.Join, request)
	return err
}

func (s *Session) caller() toolbox.Caller {
	c := s.client
	return toolbox.Caller{
		Name: s.joined.Name, Address: s.joined.Address, Env: c.options.Env, Root: c.place.Root, Use: c.withBus, Launch: c.launch,
		Flags: configs.Overrides(configs.Sources{Env: c.options.Env, Flags: c.options.Flags}),
	}
}

// ifDaemonLives starts none, and does nothing if there is none.
func (c *Client) ifDaemonLives(ctx context.Context, use func(*messaging.Bus) error) (err error) {
	if !c.home.Exists() {
		return nil
	}
	var bus *messaging.Bus
	if c.home.Clone() != "" {
		err = c.ifOrchestratorLives(ctx, use)
	} else if bus, err = c.home.DialIfAlive(ctx); err == nil {
		defer bus.Close()
		err = use(bus)
	}
	if errors.Is(err, messaging.ErrDisconnected) {
		return nil
	}
	return err
}

// TakeSessionMail is for a hook. It returns the unread mail of the session whose
// program runs the hook, ready for its model, and marks it as read. It starts no daemon.
func (c *Client) TakeSessionMail(ctx context.Context) (mail string, err error) {
	err = c.ifDaemonLives(ctx, func(bus *messaging.Bus) error {
		sessions, err := protocol.Sessions.Call(ctx, bus, protocol.None{})
		if err != nil {
			return err
		}
		sessions = slices.DeleteFunc(sessions, func(s record.Session) bool { return s.Clone != "" && s.Clone != c.home.Clone() })
		own, found := hooksSession(sessions, c.ticket)
		if found {
			caller := toolbox.Caller{Address: own.Address, Use: func(_ context.Context, use func(*messaging.Bus) error) error { return use(bus) }}
			mail, err = caller.TakeMail(ctx, rand.Text(), 0)
		}
		return err
	})
	return mail, err
}

// hooksSession finds the MCP server that the same program started, or else the
// ticket's session. A program with several servers gets nobody's mail.
func hooksSession(sessions []record.Session, ticket string) (own record.Session, found bool) {
	program, client := proc.Starter(os.Getpid())
	name, _, _ := strings.Cut(ticket, ":")
	sessions = slices.DeleteFunc(sessions, func(s record.Session) bool { return !s.Live })
	siblings := slices.DeleteFunc(slices.Clone(sessions), func(s record.Session) bool {
		starter, _ := proc.Starter(s.PID)
		return starter != program || program <= 1 || s.Client != client
	})
	if len(siblings) == 0 {
		siblings = slices.DeleteFunc(sessions, func(s record.Session) bool { return s.Name != name })
	}
	if len(siblings) != 1 {
		return record.Session{}, false
	}
	return siblings[0], true
}
