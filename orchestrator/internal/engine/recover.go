package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// recover loads the runs that an earlier daemon left unfinished, and asks git
// what became of their work. They stay dormant until they get an environment,
// so a `stop` that restarts the daemon comes before any landing.
func (e *Engine) recover() error {
	latest, err := record.Runs.Latest(e.ctx, e.bus)
	if err != nil {
		return err
	}
	slices.SortStableFunc(latest, func(a, b record.Update) int { return a.Run.Activated.Compare(b.Run.Activated) })
	fetched := map[worktree.Target]bool{}
	for _, update := range latest {
		id := update.Run.ID
		e.headers[id], e.order = update.Run, append(e.order, id)
		if update.Run.Status != record.Running {
			continue
		}
		history, err := record.Load(e.ctx, e.bus, id)
		if err != nil {
			return err
		}
		e.meter.Recovered(history)
		r := newRun(history)
		e.catchUp(r, history, fetched)
		if err := e.salvage(r); err != nil {
			return err
		}
		e.active[id] = r
	}
	return nil
}

// salvage adopts what the pool pinned for interrupted attempts, and finds the
// changes that landed without the store hearing of it.
func (e *Engine) salvage(r *run) error {
	pins, err := e.repo.Pins(e.ctx, r.ID)
	if err != nil {
		return err
	}
	// If the target is gone, the queue says so. It also looks again before it lands anything.
	r.foundLanded, _ = e.repo.LandedChanges(e.ctx, r.Landing, r.Origin)
	for _, t := range r.tasks {
		if !t.Status.Final() {
			r.unfinished++
		}
		t.adoptPin(pins)
		e.watchWakeup(t)
	}
	return nil
}

func (t *task) adoptPin(pins map[string]worktree.Change) {
	if work, pinned := pins[t.ref().Pin()]; pinned && (t.Status == record.Running || t.Unpinned) {
		t.adopt(protocol.Result{Outcome: protocol.Mishap, Work: work, Paths: t.Paths})
	}
}

// ownersGrace is how long a dormant run waits for its own client to come back,
// before it borrows the environment of another command.
const ownersGrace = time.Second

func (e *Engine) takeEnv(ctx context.Context, request protocol.SupplyRequest) (protocol.None, error) {
	none, err := eventually(e, e.supply)(ctx, request)
	e.answerOldMail(ctx, request.Env)
	return none, err
}

// supply gives dormant runs an environment, and so wakes them.
func (e *Engine) supply(request protocol.SupplyRequest, reply func(protocol.None, error)) {
	if own := e.active[request.Run]; own != nil && own.repo == nil {
		e.wakeRun(own, request.Env)
	} else if own != nil && own.borrowedEnv {
		e.setEnv(own, request.Env)
		own.borrowedEnv = false
	}
	dormant := slices.DeleteFunc(slices.Collect(maps.Values(e.active)), func(r *run) bool { return r.repo != nil })
	if len(dormant) == 0 || request.Only {
		reply(protocol.None{}, nil)
		return
	}
	e.after(ownersGrace, func() {
		for _, r := range dormant {
			if r.repo == nil {
				e.wakeRun(r, request.Env)
				r.borrowedEnv = true
				e.notify(r, "no client waited for the run, so it now has the environment of the command that recovered it")
			}
		}
		reply(protocol.None{}, nil)
	})
}

func (e *Engine) wakeRun(r *run, env []string) {
	if !r.Deadline.IsZero() && time.Now().After(r.Deadline) {
		e.stopRun(r, timeIsUp)
	}
	e.setEnv(r, env)
	e.notify(r, "the daemon was interrupted; the run carries on")
	e.watchDeadline(r)
	e.plan(r)
	r.foundLanded = nil
}
