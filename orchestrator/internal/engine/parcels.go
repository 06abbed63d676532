package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

// serveWorkers connects the requests that differ in a cluster, or that only it has.
func (e *Engine) serveWorkers() error {
	if e.fleet == nil {
		return protocol.Finish.Handle(e.ctx, e.bus, inLoop(e, e.attemptFinished))
	}
	defer func() { _ = protocol.RollCall.Publish(e.bus, protocol.None{}) }() // workers that miss it poll again within seconds
	return errors.Join(
		protocol.Finish.Handle(e.ctx, e.bus, e.finishInFleet),
		protocol.Report.Handle(e.ctx, e.bus, inLoop(e, e.errandDone)),
		protocol.Obtain.Handle(e.ctx, e.bus, e.obtain),
		protocol.Obtained.Listen(e.bus, e.obtained),
		protocol.Hand.Handle(e.ctx, e.bus, e.hand),
		protocol.Checkpoint.Handle(e.ctx, e.bus, e.checkpoint),
		protocol.KeepWork.Handle(e.ctx, e.bus, e.keepForAgent),
		protocol.Peek.Handle(e.ctx, e.bus, e.peek),
		protocol.Patch.Handle(e.ctx, e.bus, e.patch),
		protocol.Workers.Handle(e.ctx, e.bus, inLoop(e, e.listWorkers)),
		protocol.Poll.Handle(e.ctx, e.bus, eventually(e, e.poll)),
	)
}

// holder is what is needed, outside the loop, to take in an attempt's work.
type holder struct {
	id      string
	repo    *repository.Repo
	landing worktree.Target
	ground  ground
	own     bool
}

func (e *Engine) holderOf(ref record.AttemptRef) (holder, error) {
	return ask(e, func() (holder, error) {
		t := e.leased(ref)
		if t == nil {
			return holder{}, errOldAttempt
		}
		return holder{id: t.spec.ID, repo: t.run.repo, landing: t.run.Landing, ground: groundOf(t.run.Run, t.run.config), own: t.seat.on.own}, nil
	})
}

// takeIn verifies a parcel's bundle, and stores its objects.
func (e *Engine) takeIn(ctx context.Context, repo *repository.Repo, p protocol.Parcel, landing worktree.Target) error {
	return e.receive(ctx, repo, p.Bundle(), landing, func(bundle io.Reader) error { return repo.ReadChange(ctx, bundle, p.Work) })
}

// receive passes a bundle to read, and again after a fetch: another orchestrator may have landed what it builds on.
func (e *Engine) receive(ctx context.Context, repo *repository.Repo, name string, base worktree.Target, read func(io.Reader) error) error {
	err := e.fleet.Courier.Receive(ctx, name, read)
	if err != nil && base.Remote != "" && repo.Fetch(ctx, base) == nil {
		err = e.fleet.Courier.Receive(ctx, name, read)
	}
	return err
}

func handedPin(p protocol.Parcel) string {
	return fmt.Sprintf("%s-%.12s", p.Attempt.Pin(), p.Work.Commit)
}

// accept takes in and pins the work of an attempt that holds its lease, and then calls adopt in the loop.
// The paths are read here, since they decide whether a person must see the change.
func (e *Engine) accept(ctx context.Context, p protocol.Parcel, pin string, adopt func(t *task, paths []string)) (none protocol.None, err error) {
	var paths []string
	if !p.Work.IsZero() {
		h, err := e.holderOf(p.Attempt)
		if err == nil && !h.own {
			err = e.takeIn(ctx, h.repo, p, h.landing)
		}
		if err == nil {
			err = h.repo.Pin(ctx, pin, p.Work.Commit)
		}
		if err == nil {
			paths, err = h.repo.ChangedPaths(ctx, p.Work)
		}
		if err != nil {
			return none, err
		}
	}
	return ask(e, func() (protocol.None, error) {
		t := e.leased(p.Attempt)
		if t == nil {
			return none, errOldAttempt
		}
		if p.Upload != "" && !slices.Contains(t.seat.bundles, p.Bundle()) {
			t.seat.bundles = append(t.seat.bundles, p.Bundle())
		}
		adopt(t, paths)
		return none, nil
	})
}

func (e *Engine) hand(ctx context.Context, p protocol.Parcel) (protocol.None, error) {
	return e.accept(ctx, p, handedPin(p), func(*task, []string) {})
}

func (e *Engine) checkpoint(ctx context.Context, p protocol.Parcel) (protocol.None, error) {
	return e.accept(ctx, p, p.Attempt.Pin()+"-checkpoint", func(t *task, paths []string) {
		if p.Number < t.seat.checkpoints { // a repeat that was overtaken
			return
		}
		t.Underway, t.Work, t.Paths, t.Message, t.seat.seen = t.Attempt, p.Work, paths, "", p.Work
		e.changed(t)
		if last := t.seat.checkpoint; last != p.Bundle() && slices.Contains(t.seat.bundles, last) {
			t.seat.bundles = slices.DeleteFunc(t.seat.bundles, func(name string) bool { return name == last })
			e.onceStored(func() { e.discard(last) })
		}
		t.seat.checkpoint, t.seat.checkpoints = p.Bundle(), p.Number
	})
}

func (e *Engine) keepForAgent(ctx context.Context, p protocol.Parcel) (string, error) {
	h, err := e.holderOf(p.Attempt)
	if err == nil {
		_, err = e.hand(ctx, p)
	}
	if err != nil {
		return "", err
	}
	return e.keep(ctx, h.repo, h.ground, h.id+"-kept", p.Work.Commit, "")
}

func (e *Engine) finishInFleet(ctx context.Context, result protocol.Result) (protocol.None, error) {
	p := protocol.Parcel{Attempt: result.Attempt, Work: result.Work, Upload: result.Upload}
	none, err := e.accept(ctx, p, handedPin(p), func(_ *task, paths []string) {
		result.Paths = paths
		_, _ = e.attemptFinished(result) // it is leased
	})
	if errors.Is(err, errOldAttempt) && p.Upload != "" {
		err = e.keepLate(ctx, p)
	}
	return none, err
}

// keepLate puts the work of an attempt whose lease had ended on a branch, and refuses it.
// An attempt that ended with a result is only repeating that.
func (e *Engine) keepLate(ctx context.Context, p protocol.Parcel) error {
	ref := p.Attempt
	known, err := ask(e, func() (bool, error) { return e.headers[ref.Run].ID != "", nil })
	if !known {
		return errors.Join(err, errUnknownRun)
	}
	h, err := record.Load(ctx, e.bus, ref.Run)
	if err != nil {
		return err
	}
	if ref.Task < 0 || ref.Task >= len(h.States) || !slices.Contains(h.States[ref.Task].Lost, ref.Attempt) {
		return errOldAttempt
	}
	if err := e.takeIn(ctx, e.repo, p, h.Run.Landing); err != nil {
		return err
	}
	id := h.Specs[ref.Task].ID
	branch, err := e.keep(ctx, e.repo, groundOf(h.Run, h.Settings.Config), id+"-late", p.Work.Commit, "")
	if err != nil {
		return err
	}
	e.discard(p.Bundle())
	text := "a worker came back with work on " + id + " after its lease had ended; that does not land, and is on the branch " + branch
	e.Notify(ref.Run, text)
	return messaging.Refusal(text)
}

// errUnknownRun is no Refusal, which would tell the worker that it can let go of the work.
var errUnknownRun = errors.New("this project has no such run")

func (e *Engine) obtain(ctx context.Context, request protocol.ObtainRequest) (reply protocol.ObtainReply, err error) {
	if reply.Commit = request.Commit; reply.Commit == "" {
		if reply.Commit, err = e.repo.Tip(ctx, request.Target); err != nil {
			return reply, err
		}
	}
	if slices.Contains(request.Have, reply.Commit) {
		return reply, nil
	}
	name := transitPrefix + rand.Text()
	sent, err := e.fleet.Courier.Send(ctx, name, reply.Commit, request.Have)
	if sent {
		reply.Bundle = name
	}
	return reply, err
}

func (e *Engine) patch(ctx context.Context, change worktree.Change) ([]byte, error) {
	change, err := e.resolveChange(ctx, change)
	var patch bytes.Buffer
	if err == nil {
		err = e.repo.Diff(ctx, change, &patch)
	}
	return patch.Bytes(), err
}
