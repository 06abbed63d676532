package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/daemon"
	"coppice/orchestrator/internal/protocol"
)

// maxLosses is how often in a row one request may lose the daemon.
const maxLosses = 10

// link is a client's connection, made on demand.
type link struct {
	mu  sync.Mutex
	bus *messaging.Bus
	// supplied is set once this daemon has been offered the environment.
	supplied bool
	// startedDaemon is set if this client has started one.
	startedDaemon bool
	// wasConnected is set once an orchestrator has answered.
	wasConnected bool
}

// drop closes the connection if it is still the one given, or any for nil.
func (l *link) drop(bus *messaging.Bus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bus != nil && (bus == nil || bus == l.bus) {
		l.bus.Close()
		l.bus, l.supplied = nil, false
	}
}

// recovery says what a request does for runs that a crash left without an environment.
type recovery struct {
	// hold leaves them dormant, so that a stop comes before any landing.
	hold bool
	// onlooker starts no daemon either.
	onlooker bool
	// run is the caller's own.
	run string
}

type recoveryKey struct{}

func withRecovery(ctx context.Context, r recovery) context.Context {
	return context.WithValue(ctx, recoveryKey{}, r)
}

// call sends a request, bringing the daemon back as often as it takes.
func call[Request, Reply any](ctx context.Context, c *Client, to messaging.Endpoint[Request, Reply], request Request) (reply Reply, err error) {
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		reply, err = to.Call(ctx, bus, request)
		return err
	})
	return reply, err
}

func (c *Client) withBus(ctx context.Context, use func(*messaging.Bus) error) error {
	for losses := range maxLosses {
		time.Sleep(time.Duration(losses) * 20 * time.Millisecond)
		bus, err := c.connect(ctx)
		if err == nil {
			err = use(bus)
		}
		if _, refused := errors.AsType[messaging.Refusal](err); refused {
			return badInput(err)
		}
		if !errors.Is(err, messaging.ErrDisconnected) {
			return err
		}
		if bus != nil {
			c.link.drop(bus)
		}
	}
	return fmt.Errorf("the daemon keeps ending: %s", c.home.LastWords())
}

func (c *Client) connect(ctx context.Context) (*messaging.Bus, error) {
	l := &c.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bus == nil {
		bus, err := c.dial(ctx)
		if err != nil {
			return nil, err
		}
		l.bus, l.wasConnected, l.supplied = bus, true, bus.Role() != messaging.Person // no other role may wake a run
	}
	if r, _ := ctx.Value(recoveryKey{}).(recovery); !l.supplied && !r.hold {
		if _, err := protocol.Supply.Call(ctx, l.bus, protocol.SupplyRequest{Env: c.options.Env, Run: r.run}); err != nil {
			return l.bus, err
		}
		l.supplied = true
	}
	return l.bus, nil
}

// replaceIfOlder ends an idle daemon of an older build, and reports the lost connection.
func (c *Client) replaceIfOlder(ctx context.Context, bus *messaging.Bus, running protocol.Daemon) error {
	if !isNewer(buildOf(c.options.Executable, c.options.Env), running.Build) {
		return nil
	}
	ends, err := protocol.Shutdown.Call(ctx, bus, protocol.ShutdownRequest{IfIdle: true})
	if err != nil {
		return err
	}
	if !ends {
		c.options.Warn("the daemon is an older build (" + running.Build.Version + ") and has active runs; it is replaced when they have ended")
		return nil
	}
	bus.Close()
	return errors.Join(messaging.ErrDisconnected, daemon.AwaitExit(ctx, running.PID))
}

// ErrNoDaemon is what an onlooker gets where others would start the daemon.
var ErrNoDaemon = errors.New("the daemon is not running")

// AsOnlooker returns a context whose requests neither start the daemon nor wake
// runs after a crash. It is for programs that poll, and would undo a `daemon stop`.
func AsOnlooker(ctx context.Context) context.Context {
	return withRecovery(ctx, recovery{hold: true, onlooker: true})
}

func isOnlooker(ctx context.Context) bool {
	r, _ := ctx.Value(recoveryKey{}).(recovery)
	return r.onlooker
}
