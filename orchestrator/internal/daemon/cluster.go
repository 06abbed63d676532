package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	// leaseWatch is how often a standby reads the lease.
	leaseWatch = 500 * time.Millisecond
	// lastWrites is how long an ending daemon waits for a cluster that is out of reach.
	lastWrites = 10 * time.Second
)

// office is a daemon's standing on a cluster.
type office struct {
	own   messaging.Holder
	lease *messaging.Lease

	mu   sync.Mutex
	env  []string
	read time.Time
}

// storeDir keeps the store of a repository on its own apart from the mere relay of one on a cluster.
func (d *daemon) storeDir() string {
	if d.Access.URL != "" {
		return d.home.path("relay")
	}
	return d.home.path("store")
}

// inOffice runs work once this daemon is the project's orchestrator, which without a cluster is at once.
func (d *daemon) inOffice(ctx context.Context, work func(context.Context) error) (err error) {
	if d.Access.URL == "" {
		return work(ctx)
	}
	if err := d.bus.Join(d.Access); err != nil {
		return err
	}
	if role := d.bus.Role(); role != messaging.Person {
		return fmt.Errorf("these credentials have the role %s, and an orchestrator needs a person's", role)
	}
	host, _ := os.Hostname() // the folder alone will do
	d.office = &office{own: messaging.Holder{Place: host + ":" + d.Dir, Movable: d.Movable, OnDemand: d.IdleExit > 0, Format: record.Format}}
	if d.office.own.Clone, err = d.home.Enlist(); err != nil {
		return err
	}
	lease, err := d.awaitLease(ctx)
	if ctx.Err() != nil && lease == nil {
		return nil
	} else if err != nil {
		return err
	}
	defer lease.Release()
	defer context.AfterFunc(lease.Context(), func() { d.end(context.Cause(lease.Context())) })()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWrites, lease.Release) })()
	d.office.lease = lease
	d.Log.Printf("this is the orchestrator of the project %s on %s, in term %d", d.Access.Project, d.Access.Servers(), lease.Term)
	if err = work(ctx); errors.Is(context.Cause(lease.Context()), messaging.ErrLeaseLost) {
		return messaging.ErrLeaseLost
	}
	return err
}

// awaitLease takes the lease as soon as it is this clone's to take, and meanwhile tells commands to use the cluster.
func (d *daemon) awaitLease(ctx context.Context) (*messaging.Lease, error) {
	var (
		watch Watch
		said  string
		front = sync.OnceValues(func() (func(), error) { return d.standBy(ctx) })
	)
	for ; ctx.Err() == nil; pause(ctx, leaseWatch) {
		holder, err := watch.Look(ctx, d.bus)
		if errors.Is(err, messaging.ErrDisconnected) && ctx.Err() == nil && d.IdleExit == 0 {
			d.Log.Printf("read the lease: %v; `coppice doctor` checks JetStream", err)
			continue
		} else if err != nil {
			return nil, err
		}
		own := d.office.own
		entitled := d.maySucceed(holder)
		if entitled && (holder.Clone == own.Clone || watch.Vacant()) { // the home's lock says that this clone's last daemon is gone
			lease, err := d.bus.TakeLease(ctx, holder, own)
			if errors.Is(err, messaging.ErrStale) || errors.Is(err, messaging.ErrDisconnected) {
				continue
			}
			return lease, err
		}
		news := d.describeWait(holder, entitled)
		if own.OnDemand && (!entitled || watch.Renewed) {
			return nil, fmt.Errorf("the orchestrator of the project %s is %s", d.Access.Project, holder.Place)
		} else if own.OnDemand || news == said {
			continue
		}
		leave, err := front()
		if err != nil {
			return nil, err
		} else if said == "" {
			defer leave()
		}
		said = news
		d.Log.Print(news)
	}
	return nil, ctx.Err()
}

func (d *daemon) maySucceed(holder messaging.Holder) bool {
	own := d.office.own
	return holder.Term == 0 || holder.Clone == own.Clone || holder.Movable && own.Movable || d.TakeOver
}

func (d *daemon) describeWait(holder messaging.Holder, entitled bool) string {
	role := "this one acts as a client; it could take over only if both had `remote` set"
	if entitled {
		role = "this is a standby: it takes over if that one ends"
	}
	return fmt.Sprintf("the orchestrator of the project %s is %s, so %s", d.Access.Project, holder.Place, role)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// standBy answers on the socket only what is about this process, until the function that it returns is called.
func (d *daemon) standBy(ctx context.Context) (leave func(), err error) {
	front, err := d.server.Connect()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		protocol.Hello.Handle(ctx, front, func(context.Context, protocol.None) (protocol.Daemon, error) {
			return protocol.Daemon{PID: os.Getpid(), Build: d.Build, Started: d.started, Cluster: &protocol.Cluster{Access: d.Access, Standby: true}}, nil
		}),
		protocol.Shutdown.Handle(ctx, front, func(context.Context, protocol.ShutdownRequest) (bool, error) {
			time.AfterFunc(leaseWatch/5, func() { d.end(errDone) }) // after the reply
			return true, nil
		}),
	); err != nil {
		return nil, err
	}
	listener, err := d.listen()
	if err != nil {
		return nil, err
	}
	return func() { _ = listener.Close(); front.Close() }, nil
}

// describeCluster gives the way in only to those who came through the socket.
func (d *daemon) describeCluster(ctx context.Context) *protocol.Cluster {
	if d.office == nil || messaging.FromCluster(ctx) {
		return nil
	}
	return &protocol.Cluster{Access: d.Access}
}

// ownEnv stands in for the environment of a command on another machine.
func (d *daemon) ownEnv(ctx context.Context) []string {
	o := d.office
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.read) > time.Minute { // keys are rotated, but a command for them is too slow for every request
		config, err := d.JobsPlace.Settings()
		if o.env, o.read = d.Env, time.Now(); err == nil {
			o.env, err = d.JobsPlace.WithKeys(ctx, d.procs, config.Keys)
		}
		if err != nil {
			d.Log.Printf("runs from other machines get no keys here: %v", err)
		}
	}
	return o.env
}

// clone is "" without a cluster.
func (d *daemon) clone() string {
	if d.office == nil {
		return ""
	}
	return d.office.own.Clone
}

// carryOn opens the orchestrator to the cluster, and wakes the runs that a predecessor left, which may have nobody to bring an environment.
// A daemon that a command started leaves that to the command, which may be a stop.
func (d *daemon) carryOn(ctx context.Context) {
	if d.office == nil {
		return
	}
	if d.bus.Admit(func() []string { return d.ownEnv(ctx) }); !d.office.own.OnDemand {
		go func() { _, _ = protocol.Supply.Call(ctx, d.bus, protocol.SupplyRequest{Env: d.ownEnv(ctx)}) }() // fails only as the daemon ends
	}
}

// Movable reports whether a configuration lands where any clone can.
func Movable(config configs.Config) bool { return config.Remote != "" || config.Land == configs.LandPR }
