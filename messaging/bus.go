package messaging

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrDisconnected reports that the other side went away, or is not there.
// A request that ends with it may or may not have been carried out.
var ErrDisconnected = errors.New("disconnected")

// subjectPrefix starts every subject. The rest is made of generated ids only.
const subjectPrefix = "coppice."

// storeTimeout is generous because a write waits for a disk that builds keep busy.
const storeTimeout = 2 * time.Minute

// Bus is a connection to a daemon's own server, to an outside one, or to both. The
// first does not reconnect: whoever holds it knows how to bring the daemon back, and dials again.
type Bus struct {
	conn    *nats.Conn
	streams jetstream.JetStream
	cluster *cluster
	insists bool
}

// Dial connects to the server behind a unix socket.
func Dial(socket string) (*Bus, error) {
	return connect(nats.SetCustomDialer(socketDialer(socket)), nats.SkipHostLookup())
}

type socketDialer string

func (path socketDialer) Dial(_, _ string) (net.Conn, error) { return net.Dial("unix", string(path)) }

func connect(options ...nats.Option) (*Bus, error) {
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}) // callers get the errors that matter
	conn, err := nats.Connect("", append(options, nats.NoReconnect(), nats.Timeout(30*time.Second), quiet)...)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDisconnected, err)
	}
	streams, err := jetstream.New(conn, jetstream.WithDefaultTimeout(storeTimeout))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Bus{conn: conn, streams: streams}, nil
}

// Insistent returns the same connections as a bus on which a Call is repeated for as long as it ends with ErrDisconnected.
func (b *Bus) Insistent() *Bus {
	insistent := *b
	insistent.insists = true
	return &insistent
}

// Close sends what is buffered and disconnects.
func (b *Bus) Close() {
	hangUp := func(conn *nats.Conn) {
		_ = conn.FlushTimeout(time.Second) // a dead server needs no farewell
		conn.Close()
	}
	if b.conn != nil {
		hangUp(b.conn)
	}
	if b.cluster != nil {
		hangUp(b.cluster.conn)
	}
}

// classify marks the errors that a new connection could cure.
func (b *Bus) classify(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	_, broken := errors.AsType[*net.OpError](err)
	if broken || b.conn != nil && b.conn.IsClosed() || errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("%w: %w", ErrDisconnected, err)
	}
	return err
}
