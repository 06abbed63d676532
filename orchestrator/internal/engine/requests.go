package engine

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// listen connects the engine to its subjects.
func (e *Engine) listen() error {
	return errors.Join(
		protocol.Start.Handle(e.ctx, e.bus, e.start),
		protocol.Resume.Handle(e.ctx, e.bus, e.resume),
		protocol.Watch.Handle(e.ctx, e.bus, e.watch),
		protocol.Stop.Handle(e.ctx, e.bus, eventually(e, e.stop)),
		protocol.Supply.Handle(e.ctx, e.bus, e.takeEnv),
		protocol.Runs.Handle(e.ctx, e.bus, inLoop(e, e.listRuns)),
		protocol.Inbox.Handle(e.ctx, e.bus, inLoop(e, e.listInbox)),
		protocol.Answer.Handle(e.ctx, e.bus, inLoop(e, e.answer)),

		protocol.Ask.Handle(e.ctx, e.bus, eventually(e, e.ask)),
		protocol.Claim.Handle(e.ctx, e.bus, inLoop(e, e.claim)),
		protocol.Underway.Handle(e.ctx, e.bus, inLoop(e, e.underway)),
		protocol.Spawn.Handle(e.ctx, e.bus, e.vetSpawn),
		protocol.AddChildren.Handle(e.ctx, e.bus, e.vetChildren),
		protocol.AwaitChild.Handle(e.ctx, e.bus, eventually(e, e.awaitChild)),
		protocol.StopChild.Handle(e.ctx, e.bus, eventually(e, e.stopChild)),
		protocol.ReportRun.Handle(e.ctx, e.bus, e.reportRun),
		protocol.MaySleep.Handle(e.ctx, e.bus, inLoop(e, e.maySleep)),
		e.serveWorkers(),
		e.listenForOutputs(),
		protocol.Activity.Listen(e.bus, func(notice protocol.ActivityNotice) { e.post(func() { e.observe(notice) }) }),
	)
}

func inLoop[Request, Reply any](e *Engine, step func(Request) (Reply, error)) func(context.Context, Request) (Reply, error) {
	return func(_ context.Context, request Request) (Reply, error) {
		return ask(e, func() (Reply, error) { return step(request) })
	}
}

func eventually[Request, Reply any](e *Engine, step func(Request, func(Reply, error))) func(context.Context, Request) (Reply, error) {
	return func(_ context.Context, request Request) (Reply, error) {
		return await(e, func(reply func(Reply, error)) { step(request, reply) })
	}
}

func (e *Engine) stop(request protocol.StopRequest, reply func(protocol.None, error)) {
	ended := func() { reply(protocol.None{}, nil) }
	r := e.active[request.Run]
	switch {
	case e.headers[request.Run].ID == "":
		reply(protocol.None{}, noSuchRun(request.Run))
		return
	case r == nil:
		ended()
		return
	case request.Task == nil:
		r.whenEnded = append(r.whenEnded, ended)
		e.stopRun(r, request.Why)
	case *request.Task < 0 || *request.Task >= len(r.tasks):
		reply(protocol.None{}, messaging.Refusal("the run has no such task"))
	case r.tasks[*request.Task].Status.Final():
		ended()
	default:
		t := r.tasks[*request.Task]
		t.whenEnded = append(t.whenEnded, ended)
		e.halt(t.withDescendants(), record.Ending{Status: record.Stopped, Detail: request.Why})
	}
	if r.repo == nil {
		e.wakeRun(r, request.Env)
		r.borrowedEnv = true
	}
}

// ActiveRuns counts the runs that have not ended.
func (e *Engine) ActiveRuns() (int, error) {
	return ask(e, func() (int, error) { return len(e.active), nil })
}

// Retire makes the engine refuse new runs, and reports whether it did so. With
// stop, it first stops the active runs; without, any active run prevents it. A run
// whose agents all sleep is only data, and is left to the next daemon.
func (e *Engine) Retire(stop bool, env []string) (bool, error) {
	active, err := ask(e, func() ([]record.Run, error) {
		var busy []record.Run
		for _, r := range e.active {
			if !r.resting() {
				busy = append(busy, r.Run)
			}
		}
		e.closing = e.closing || stop || len(busy) == 0
		return busy, nil
	})
	if err != nil || !stop {
		return err == nil && len(active) == 0, err
	}
	var stopping errgroup.Group
	for _, run := range active {
		stopping.Go(func() error {
			_, err := eventually(e, e.stop)(e.ctx, protocol.StopRequest{Run: run.ID, Why: "the daemon was stopped", Env: env})
			return err
		})
	}
	return true, stopping.Wait()
}
