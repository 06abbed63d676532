package messaging

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// Access says how to reach an outside NATS server or cluster, and one project on it.
type Access struct {
	// URL lists servers, with commas between them. It may hold a user and a password, or a token.
	URL string `json:"url"`
	// Project has only lower-case letters, digits and hyphens.
	Project string `json:"project"`
	// These are paths of files. Each may be empty.
	Credentials string `json:"credentials"`
	NKey        string `json:"nkey"`
	Token       string `json:"token"`
	CA          string `json:"ca"`
	Cert        string `json:"cert"`
	Key         string `json:"key"`
	// Replicas is how many servers keep each stream. Zero means three on a cluster and one on a single server.
	Replicas int `json:"replicas"`
}

var urlSecret = regexp.MustCompile(`(^|,\s*|://)[^/,]*@`)

// Servers returns the URL without its secrets.
func (a Access) Servers() string { return urlSecret.ReplaceAllString(a.URL, "$1") }

// Role is what a server lets a connection do. Where it has no roles, everybody is a Person.
type Role string

// The roles. Each has inboxes of its own, so that it cannot read what another is told.
const (
	Person  Role = "person"
	Worker  Role = "worker"
	Session Role = "session"
)

// cluster is the part of a Bus that reaches an outside server. It reconnects for ever.
type cluster struct {
	Access
	conn   *nats.Conn
	prefix string
	role   Role
	inbox  string
	closed chan struct{}

	pending sync.Map // *exchange by reply subject
	serial  atomic.Uint64
	// asked is when a request last came in, in Unix nanoseconds.
	asked atomic.Int64
	// unanswered is since when no request has had an answer, likewise, or zero.
	unanswered atomic.Int64

	lease   atomic.Pointer[Lease]
	writers sync.Map // *writer by stream, for the streams that the lease fences
	// env stands in for the environment of a request that came over the cluster.
	env atomic.Pointer[func() []string]
}

// Connect returns a bus on an outside server. It reconnects by itself, but a request
// that is under way when a link or the other side fails ends with ErrDisconnected.
// Of a request, no field named Env is ever sent.
func Connect(access Access) (*Bus, error) {
	bus := &Bus{}
	if err := bus.Join(access); err != nil {
		return nil, err
	}
	return bus, nil
}

// Join adds an outside server to a local bus that is not yet in use. From then on journals and
// blobs are there, endpoints are served on both, and a request goes there if nobody here serves it.
func (b *Bus) Join(access Access) error {
	c := &cluster{Access: access, prefix: subjectPrefix + access.Project + ".", closed: make(chan struct{})}
	options, err := access.options()
	if err == nil {
		c.conn, err = nats.Connect(access.URL, append(options,
			nats.Name("coppice "+access.Project), nats.NoEcho(), nats.Timeout(5*time.Second),
			nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond), nats.IgnoreAuthErrorAbort(),
			nats.ReconnectBufSize(-1), // what was said long ago must not arrive late
			nats.PingInterval(2*time.Second), nats.MaxPingsOutstanding(2), nats.FlusherTimeout(silence),
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.noteViolation(err) }),
			nats.DisconnectErrHandler(func(*nats.Conn, error) { c.failPending("", ErrDisconnected) }),
			nats.ClosedHandler(func(*nats.Conn) { close(c.closed) }),
		)...)
	}
	if err == nil {
		if err = c.openInbox(); err != nil {
			c.conn.Close()
		}
	}
	if err != nil {
		// A URL that cannot be parsed is quoted in the error.
		return fmt.Errorf("connect to NATS at %s: %w", access.Servers(), &hiddenURL{err})
	}
	b.cluster = c
	return nil
}

type hiddenURL struct{ err error }

func (e *hiddenURL) Error() string { return urlSecret.ReplaceAllString(e.err.Error(), "$1") }
func (e *hiddenURL) Unwrap() error { return e.err }

func (a Access) options() (options []nats.Option, err error) {
	if a.Credentials != "" {
		options = append(options, nats.UserCredentials(a.Credentials))
	}
	if a.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(a.NKey)
		if err != nil {
			return nil, err
		}
		options = append(options, option)
	}
	if a.Token != "" {
		token, err := os.ReadFile(a.Token)
		if err != nil {
			return nil, err
		}
		options = append(options, nats.Token(strings.Trim(string(token), "\ufeff \t\r\n")))
	}
	if a.CA != "" {
		options = append(options, nats.RootCAs(a.CA))
	}
	if a.Cert != "" {
		options = append(options, nats.ClientCert(a.Cert, cmp.Or(a.Key, a.Cert)))
	}
	return options, nil
}

// openInbox finds the connection's role, as the first whose inbox the server lets it read.
func (c *cluster) openInbox() error {
	for _, role := range []Role{Person, Worker, Session} {
		inbox := c.prefix + "inbox." + string(role) + "." + rand.Text() + "."
		subscription, err := c.subscribe(inbox+"*", c.deliver)
		if err == nil {
			c.role, c.inbox = role, inbox
			return nil
		}
		if !errors.Is(err, nats.ErrPermissionViolation) {
			return err
		}
		_ = subscription.Unsubscribe() // the server never had it
	}
	return Refusal(fmt.Sprintf("these credentials have no role in the project %q", c.Project))
}

func (c *cluster) subscribe(subject string, receive nats.MsgHandler) (*nats.Subscription, error) {
	subscription, err := c.conn.Subscribe(subject, receive)
	if err != nil {
		return nil, err
	}
	// While the link is down the subscription only waits for the next, so a failed flush is no failure.
	_ = c.conn.FlushTimeout(silence)
	if err := c.conn.LastError(); errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), `"`+subject+`"`) {
		return subscription, err
	}
	return subscription, subscription.SetPendingLimits(-1, -1)
}

// note moves on to another server when this one has long led nowhere. One that is
// cut off from the rest of its cluster still answers pings, so nothing else would.
func (c *cluster) note(err error) {
	now := time.Now().UnixNano()
	switch since := c.unanswered.Load(); {
	case err == nil:
		c.unanswered.Store(0)
	case !errors.Is(err, ErrDisconnected):
	case since == 0:
		c.unanswered.CompareAndSwap(0, now)
	case time.Duration(now-since) > silence && c.unanswered.CompareAndSwap(since, 0) && c.conn.IsConnected() && len(c.conn.Servers()) > 1:
		_ = c.conn.ForceReconnect() // it fails only for a closed connection
	}
}

// Local reports whether the bus reaches a daemon on this machine, to which environments may be sent.
func (b *Bus) Local() bool { return b.conn != nil }

// Project returns the bus's project on the outside server, or "".
func (b *Bus) Project() string {
	if b.cluster == nil {
		return ""
	}
	return b.cluster.Project
}

type outsideKey struct{}

// FromCluster reports whether a handler's request came from the outside server, and so perhaps from another machine.
func FromCluster(ctx context.Context) bool { return ctx.Value(outsideKey{}) != nil }

// Role returns what the outside server lets this bus do.
func (b *Bus) Role() Role {
	if b.cluster == nil {
		return Person
	}
	return b.cluster.role
}

// LastAsked returns when a request last arrived from the outside server.
func (b *Bus) LastAsked() time.Time {
	if b.cluster == nil {
		return time.Time{}
	}
	return time.Unix(0, b.cluster.asked.Load())
}

// Admit lets in requests from the outside server, with env in their fields named Env. Until
// then a daemon's bus turns them away, since they do not wait for its socket to open.
func (b *Bus) Admit(env func() []string) { b.cluster.env.Store(&env) }

// retry calls try until it ends with something other than ErrDisconnected, or ctx ends.
// It carries a request that is safe to repeat over a broken link, an election or a takeover.
func retry(ctx context.Context, try func() error) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := try()
		if !errors.Is(err, ErrDisconnected) || errors.Is(err, nats.ErrConnectionClosed) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, context.Cause(ctx))
		case <-time.After(pause):
		}
	}
}
