package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/configs"
	"coppice/messaging"
	"coppice/orchestrator/internal/authority"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

const (
	// beat is the unit in which silence is counted. Counting beats, not time, means that
	// an orchestrator which was itself paused does not wake to find every worker lost.
	beat = time.Second
	// maxGrants keeps a reply small. The worker polls again at once.
	maxGrants = 32
)

// Cluster makes an engine give its tasks to workers that poll for them.
type Cluster struct {
	// Own names the daemon's own worker, which shares its repository and its runs' environments.
	Own     string
	Courier courier.Courier
	// Clone is the orchestrator's. Machine is the last of its settings that Reload could read.
	Clone   string
	Machine authority.Machine
	Reload  func() (authority.Machine, error)
	// Movable is set if a standby in another clone can take over.
	Movable bool
	// MayLand returns nil only while no other orchestrator can be landing.
	MayLand func(context.Context) error
	// Env returns the daemon's environment, with the keys that it keeps.
	Env func() []string
}

// fleet is the workers of a cluster. Only who holds which attempt is stored; workers tell the rest again.
type fleet struct {
	Cluster
	members map[string]*member
	// roomier is set when a task that could not be placed now might.
	roomier bool
	// joined is closed, and replaced, when a worker has come or come back.
	joined chan struct{}
	queued int // counts the tasks that have waited for a place
}

type member struct {
	protocol.Worker
	own   bool
	tasks map[*task]bool
	// busy counts the tasks that wait for no child or person.
	busy    int
	errands map[string]*errand

	number uint64
	holds  map[string]bool
	// answer is set while a poll waits.
	answer func(protocol.Orders, error)
	// silence counts the beats since its last poll came, and overdue those in which none has waited.
	silence, overdue int
	stirred          bool
}

// seat is where a task's attempt runs.
type seat struct {
	on *member
	// held is set once the worker is known to have the attempt.
	held bool
	// seen is the latest snapshot that has arrived.
	seen worktree.Change
	// bundles holds the task's blobs, of which checkpoint is the one to go when another comes.
	bundles    []string
	checkpoint string
	// checkpoints is the Number of the attempt's latest.
	checkpoints int
}

func newFleet(c *Cluster) *fleet {
	if c == nil {
		return nil
	}
	return &fleet{Cluster: *c, members: map[string]*member{}, joined: make(chan struct{})}
}

func (f *fleet) member(name string) *member {
	m := f.members[name]
	if m == nil {
		m = &member{
			Worker: protocol.Worker{Name: name, Lease: configs.DefaultLease}, own: name == f.Own,
			tasks: map[*task]bool{}, errands: map[string]*errand{},
		}
		f.members[name] = m
	}
	return m
}

func (e *Engine) poll(request protocol.PollRequest, reply func(protocol.Orders, error)) {
	f := e.fleet
	if request.FleetVersion != protocol.FleetVersion {
		reply(protocol.Orders{}, messaging.Refusal("this worker and the orchestrator are of releases that cannot work together; upgrade the older"))
		return
	}
	m := f.member(request.Worker.Name)
	if request.Number <= m.number { // it was overtaken, or sent again
		reply(protocol.Orders{}, nil)
		return
	}
	m.release(protocol.Orders{})
	greets := !m.present()
	if greets {
		close(f.joined)
		f.joined, f.roomier = make(chan struct{}), true
	}
	m.Worker, m.number, m.holds, m.answer = request.Worker, request.Number, request.Holds, reply
	m.silence, m.overdue, m.stirred = 0, 0, true
	if last := f.members[request.Succeeds]; last != nil && last != m && !last.own {
		if last.Draining = true; request.Settled {
			e.lose(last, "its worker "+last.Name+" was started again")
		}
	}
	if request.Leaving {
		e.lose(m, "its worker "+m.Name+" has left")
		return
	}
	for t := range m.tasks {
		switch _, holds := m.holds[t.ref().ChangeID()]; {
		case holds:
			t.seat.held = true
		case t.seat.held || t.Halt != nil:
			e.reclaim(t, "its worker "+m.Name+" does not have it")
		default:
			t.claimed = false // the grant did not arrive
		}
	}
	if greets { // so that it knows at once that it has been heard
		m.release(protocol.Orders{})
	}
}

// release answers a worker's poll, if one waits.
func (m *member) release(orders protocol.Orders) {
	if m.answer != nil {
		m.answer(orders, nil)
		m.answer = nil
	}
}

// giveOrders answers the polls for which there is news.
func (e *Engine) giveOrders() {
	for _, m := range e.fleet.members {
		if !m.stirred || m.answer == nil {
			continue
		}
		m.stirred = false
		if orders := e.ordersFor(m); len(orders.Grants)+len(orders.Errands)+len(orders.Stop) > 0 {
			m.release(orders)
		}
	}
}

func (e *Engine) ordersFor(m *member) (orders protocol.Orders) {
	wanted := make(map[string]bool, len(m.tasks))
	for t := range m.tasks {
		// A wait may be long, and what it is for may need a worker, so one that drains hands the task back.
		wanted[t.ref().ChangeID()] = t.Halt == nil && (!m.Draining || len(t.waits) == 0)
		if !t.claimed && len(orders.Grants) < maxGrants {
			orders.Grants = append(orders.Grants, e.grant(t))
		}
	}
	for id, errand := range m.errands {
		if _, holds := m.holds[id]; !holds {
			orders.Errands = append(orders.Errands, errand.Errand)
		}
		wanted[id] = true
	}
	for key, ending := range m.holds {
		if !ending && !wanted[key] {
			orders.Stop = append(orders.Stop, key)
		}
	}
	return orders
}

func (e *Engine) grant(t *task) protocol.Grant {
	lease, _ := e.claim(t.ref()) // it is leased, and not claimed
	if !t.seat.on.own {
		lease.Config, lease.Confine, lease.Root = configs.Config{}.Serving(lease.Config), nil, ""
	} else if t.run.host != nil {
		t.run.host.Fit(&lease)
	}
	return protocol.Grant{Attempt: t.ref(), Lease: lease, Variables: t.run.JobVariables()}
}

// keepTime ends the leases of silent workers, and the polls that have waited long enough.
func (e *Engine) keepTime() {
	for _, m := range e.fleet.members {
		if m.silence++; m.answer == nil {
			m.overdue++
		}
		switch silence := time.Duration(m.silence) * beat; {
		case silence > m.Lease && !m.own:
			e.lose(m, fmt.Sprintf("its worker %s was silent for %s", m.Name, m.Lease))
		case silence >= m.Lease/4:
			m.release(protocol.Orders{})
		}
		m.stirred = m.stirred || m.Draining
	}
	for _, r := range e.active {
		e.explainWaits(r)
	}
	e.after(beat, e.keepTime)
}

func (e *Engine) lose(m *member, why string) {
	m.release(protocol.Orders{})
	delete(e.fleet.members, m.Name)
	for t := range m.tasks {
		e.notify(t.run, "the worker "+m.Name+" is gone, and its tasks move on")
		e.reclaim(t, why)
	}
	for _, errand := range m.errands {
		errand.done <- protocol.ErrandReport{Gone: true}
	}
	clear(m.errands)
}

// reclaim ends a lease that has no result. A model carries on from its last checkpoint.
func (e *Engine) reclaim(t *task, why string) {
	e.endLease(t)
	t.Lost, t.Interrupted = append(slices.Clip(t.Lost), t.Attempt), true
	if t.Halt != nil {
		e.finish(t, *t.Halt)
	} else {
		e.retryAfterMishap(t, why)
	}
}

func (e *Engine) listWorkers(protocol.None) (views []protocol.WorkerView, _ error) {
	for _, m := range e.fleet.members {
		view := protocol.WorkerView{Worker: m.Worker, Own: m.own, Silent: !m.present(), Busy: m.busy, GateRuns: m.trials()}
		for t := range m.tasks {
			view.Tasks = append(view.Tasks, t.run.ID+"/"+t.spec.ID)
		}
		slices.Sort(view.Tasks)
		views = append(views, view)
	}
	slices.SortFunc(views, func(a, b protocol.WorkerView) int { return strings.Compare(a.Name, b.Name) })
	return views, nil
}
