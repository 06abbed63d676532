package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/daemon"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const (
	// successorsTime is how long a command waits for a standby once the lease is vacant.
	successorsTime = 4 * time.Second
	// outagePatience is how long a command that has been connected waits for the cluster or an orchestrator to come back.
	outagePatience = 5 * time.Minute
)

// membership is the clone's place on a cluster. Without one, the URL is "".
type membership struct {
	messaging.Access
	movable bool
}

// membership reads the main checkout, as the daemon does. A clone that has been on a cluster does
// not quietly leave it over a broken or untrusted file: it would land beside the orchestrator.
func (c *Client) membership() (membership, error) {
	place := c.jobsPlace(c.options.Env)
	config, err := place.Settings()
	if config.NATS.URL != "" || c.home.Clone() == "" {
		return membership{place.Access(config), daemon.Movable(config)}, nil
	}
	standing, _ := place.Standing() // Settings has its error
	if !standing.Trusted() && slices.ContainsFunc(standing.Grants, func(line string) bool { return strings.HasPrefix(line, configs.FileName+": nats.url:") }) {
		err = errors.New("this repository's files have changed, so their nats.url applies only after `coppice trust`")
	}
	return membership{}, badInput(err)
}

// dial returns a bus on which the orchestrator answers, and sets l.startedDaemon if it started that.
func (c *Client) dial(ctx context.Context) (*messaging.Bus, error) {
	bus, err := c.home.Dial()
	if err == nil {
		return c.greet(ctx, bus, true)
	} else if !errors.Is(err, messaging.ErrDisconnected) {
		return nil, err
	}
	member, err := c.membership()
	if err != nil {
		return nil, err
	} else if member.URL != "" {
		return c.findOrchestrator(ctx, member)
	}
	bus, started, err := c.ensure(ctx)
	if err != nil || started {
		return bus, err
	}
	return c.greet(ctx, bus, true)
}

func (c *Client) ensure(ctx context.Context) (*messaging.Bus, bool, error) {
	if isOnlooker(ctx) {
		return nil, false, ErrNoDaemon
	}
	bus, started, err := c.home.Ensure(ctx, c.options.Executable, c.mainCheckout(), c.daemonEnv)
	c.link.startedDaemon = c.link.startedDaemon || started
	return bus, started, err
}

var errStandby = fmt.Errorf("%w: the daemon is a standby", messaging.ErrDisconnected)

// greet completes a connection to the clone's daemon. With look, it goes on past a standby.
func (c *Client) greet(ctx context.Context, bus *messaging.Bus, look bool) (*messaging.Bus, error) {
	running, err := protocol.Hello.Call(ctx, bus, protocol.None{})
	switch cluster := running.Cluster; {
	case err != nil:
	case cluster != nil && cluster.Standby:
		if bus.Close(); look {
			return c.findOrchestrator(ctx, membership{Access: cluster.Access})
		}
		return nil, errStandby
	default:
		if err = c.replaceIfOlder(ctx, bus, running); err == nil && cluster != nil {
			err = c.insistently(ctx, func() error { return bus.Join(cluster.Access) })
		}
	}
	if err != nil {
		bus.Close()
		return nil, err
	}
	return bus, nil
}

// insistently gives up on a cluster at once if it has never answered, since that is most often a mistake.
func (c *Client) insistently(ctx context.Context, connect func() error) (err error) {
	for since := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		if err = connect(); err == nil {
			return nil
		} else if !c.link.wasConnected || time.Since(since) > outagePatience || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), badInput(err))
		}
	}
}

// findOrchestrator waits for one to answer on the cluster, and starts one here if that is this clone's turn.
func (c *Client) findOrchestrator(ctx context.Context, member membership) (bus *messaging.Bus, err error) {
	if err := c.insistently(ctx, func() (err error) { bus, err = messaging.Connect(member.Access); return err }); err != nil {
		return nil, err
	}
	found, err := c.awaitOrchestrator(ctx, member, bus)
	if found != bus {
		bus.Close()
	}
	return found, err
}

func (c *Client) awaitOrchestrator(ctx context.Context, member membership, bus *messaging.Bus) (*messaging.Bus, error) {
	clone, err := c.home.Enlist()
	if err != nil {
		return nil, err
	}
	var watch daemon.Watch
	for since, told := time.Now(), false; ; time.Sleep(100 * time.Millisecond) {
		if found, err := c.answering(ctx, bus); !errors.Is(err, messaging.ErrDisconnected) {
			return found, err
		}
		holder, err := watch.Look(ctx, bus)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, messaging.ErrDisconnected) && c.link.wasConnected && time.Since(since) < outagePatience:
			continue
		case err != nil:
			return nil, fmt.Errorf("JetStream at %s: %v; `coppice doctor` checks it", member.Servers(), err) //nolint:errorlint // trying again would not help
		}
		// A clone does not take the place of a `coppice serve` unasked: it would run everybody's commands.
		ours := holder.Term == 0 || holder.Clone == clone || holder.OnDemand && holder.Movable && member.movable && !watch.Renewed
		if ours && bus.Role() == messaging.Person && !c.home.Occupied() {
			local, _, err := c.ensure(ctx)
			if err == nil {
				return c.greet(ctx, local, true)
			} else if now, _ := watch.Look(ctx, bus); now.Clone == clone || now.Revision == holder.Revision { // no rival is to blame
				return nil, err
			}
			continue
		}
		if time.Since(since) > outagePatience || watch.Still() > successionTime(holder) && !c.link.wasConnected && !c.home.Occupied() {
			return nil, noOrchestrator(member, holder)
		}
		if !told && time.Since(since) > successorsTime/2 {
			told = true
			c.options.Warn("waiting for an orchestrator of the project " + member.Project)
		}
	}
}

// answering returns the bus on which an orchestrator answers, or ErrDisconnected.
func (c *Client) answering(ctx context.Context, cluster *messaging.Bus) (*messaging.Bus, error) {
	if local, err := c.home.Dial(); err == nil { // a standby here may have taken over
		if local, err = c.greet(ctx, local, false); !errors.Is(err, messaging.ErrDisconnected) {
			return local, err
		}
	}
	if _, err := protocol.Hello.Call(ctx, cluster, protocol.None{}); err != nil {
		return nil, err
	}
	return cluster, nil
}

// successionTime is how long a lease can stand still before a standby would have taken it.
func successionTime(last messaging.Holder) time.Duration {
	if !last.Released && last.Term > 0 {
		return successorsTime + messaging.LeaseTime
	}
	return successorsTime
}

func noOrchestrator(member membership, last messaging.Holder) error {
	advice := "start one with `coppice serve`"
	switch {
	case last.Term == 0:
	case last.Movable:
		advice = "the last was " + last.Place + "; start one with `coppice serve`, there or in any clone that has `remote` set"
	default:
		advice = "its target is in " + last.Place + ", so start it there with `coppice serve`"
	}
	return fmt.Errorf("the project %s has no orchestrator on %s; %s", member.Project, member.Servers(), advice)
}

// whereOrchestrator returns "" if none answers.
func whereOrchestrator(ctx context.Context, access messaging.Access) (string, error) {
	bus, err := messaging.Connect(access)
	if err != nil {
		return "", err
	}
	defer bus.Close()
	if _, err := protocol.Hello.Call(ctx, bus, protocol.None{}); errors.Is(err, messaging.ErrDisconnected) {
		return "", nil
	}
	holder, err := bus.Holder(ctx)
	return holder.Place, err
}

// ifOrchestratorLives is ifDaemonLives for a clone that has been on a cluster.
func (c *Client) ifOrchestratorLives(ctx context.Context, use func(*messaging.Bus) error) error {
	var running protocol.Daemon
	local, err := c.home.Dial()
	if err == nil {
		defer local.Close()
		if running, err = protocol.Hello.Call(ctx, local, protocol.None{}); err == nil && (running.Cluster == nil || !running.Cluster.Standby) {
			return use(local)
		}
	}
	member, err := c.membership()
	if running.Cluster != nil {
		member.Access = running.Cluster.Access
	} else if err != nil || member.URL == "" {
		return err
	}
	bus, err := messaging.Connect(member.Access)
	if err != nil {
		return messaging.ErrDisconnected
	}
	defer bus.Close()
	return use(bus)
}

// whereabouts says where the orchestrator is. The project is "" without a cluster.
func (c *Client) whereabouts(ctx context.Context) (project string, elsewhere bool, err error) {
	err = c.withBus(ctx, func(bus *messaging.Bus) error {
		project, elsewhere = bus.Project(), !bus.Local()
		return nil
	})
	return project, elsewhere, err
}

// checkCluster refuses a run that would not be on the configured cluster, and says so if it lands in another clone.
func (d *draft) checkCluster(ctx context.Context) error {
	if d.config.NATS.URL == "" {
		return nil
	}
	return d.withBus(ctx, func(bus *messaging.Bus) error {
		if bus.Project() != d.config.Project {
			return badInput(errors.New("the daemon was started with another nats.url or project, and reads them from the main checkout; `coppice daemon stop` ends it"))
		}
		if !bus.Local() && d.run.Landing.Remote == "" {
			holder, err := bus.Holder(ctx)
			if err != nil {
				return err
			}
			d.notices = append(d.notices, fmt.Sprintf("this clone is a client: the run lands on %s in %s", d.run.Landing.Branch, holder.Place))
		}
		return nil
	})
}

// checkJobFile refuses a task file that only this machine has.
func (c *Client) checkJobFile(ctx context.Context, job record.Job, committed bool) error {
	if job.File == "" || committed {
		return nil
	}
	_, elsewhere, err := c.whereabouts(ctx)
	if elsewhere {
		return badInput(errors.New("the orchestrator is in another clone, and reads a job's task file from the target; commit it there first"))
	}
	return err
}
