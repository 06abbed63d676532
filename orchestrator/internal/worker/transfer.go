package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

const (
	// maxKnown is how many of the commits that have arrived a worker names when it asks for another.
	maxKnown = 32
	// A transfer is tried so often, with a pause that doubles.
	transferTries = 5
	transferPause = 250 * time.Millisecond
)

// tips lets one transfer at a time arrive, so that attempts which start together share it.
type tips struct {
	mu    sync.Mutex
	known []string // the latest last
}

// persist repeats a transfer, whose bundle an orchestrator that ended may have taken along.
func persist(ctx context.Context, try func() error) (err error) {
	for tries := 0; tries < transferTries && ctx.Err() == nil; {
		err = try()
		if _, refused := errors.AsType[messaging.Refusal](err); err == nil || refused {
			return err
		}
		if pause(ctx, transferPause<<tries); !errors.Is(err, messaging.ErrDisconnected) {
			tries++
		}
	}
	return cmp.Or(err, ctx.Err())
}

// obtain brings in a commit of the orchestrator's, or without one the tip of a target.
func (w *Worker) obtain(ctx context.Context, commit string, target worktree.Target) (arrived string, err error) {
	t := &w.member.tips
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.known, commit) {
		return commit, nil
	}
	err = persist(ctx, func() (err error) {
		request := protocol.ObtainRequest{Commit: commit, Target: target, Have: t.known}
		if len(t.known) == 0 {
			if request.Have, err = w.Repo.Landmarks(ctx); err != nil {
				return err
			}
		}
		reply, err := protocol.Obtain.Call(ctx, w.Bus, request)
		if arrived = reply.Commit; err != nil || reply.Bundle == "" {
			return err
		}
		defer func() { _ = protocol.Obtained.Publish(w.Bus, reply.Bundle) }() // or else it is swept
		err = w.member.Courier.Receive(ctx, reply.Bundle, func(bundle io.Reader) error { return w.Repo.ReadBundle(ctx, bundle, arrived) })
		if err != nil {
			t.known = nil // git gc may have taken one
		}
		return err
	})
	if err != nil {
		return "", err
	}
	t.known = append(slices.DeleteFunc(t.known, func(id string) bool { return id == arrived }), arrived)
	t.known = t.known[max(0, len(t.known)-maxKnown):]
	if last, _ := w.Repo.Tip(ctx, repository.Mirror(target)); commit == "" && last != arrived {
		err = w.Repo.SetTip(ctx, repository.Mirror(target), arrived)
	}
	return arrived, err
}

// obtainInputs brings in all that the attempt may start from.
func (a *attempt) obtainInputs(ctx context.Context) error {
	commits := []string{a.Contest.Candidate.Commit, a.Contest.Tests.Commit}
	if a.Spec.Spawn != nil {
		commits = append(commits, a.Spec.Spawn.Snapshot)
	}
	if a.resumes() {
		commits = append(commits, a.State.Work.Commit)
	}
	_, err := a.obtain(ctx, "", a.target)
	for _, commit := range commits {
		if commit != "" && err == nil {
			_, err = a.obtain(ctx, commit, a.target)
		}
	}
	return err
}

// tip returns that of the target, for a caller that may move the slot there.
func (a *attempt) tip(ctx context.Context) (string, error) {
	defer a.saved.stale.Store(true)
	if a.remote() {
		return a.obtain(ctx, "", a.target)
	}
	return a.repo.Tip(ctx, a.Landing)
}

// ship puts work in the blob store if upload is set, and tells the orchestrator.
func (w *Worker) ship(ctx context.Context, p protocol.Parcel, upload bool, tell func(protocol.Parcel) error) error {
	return persist(ctx, func() error {
		if upload && !p.Work.IsZero() {
			p.Upload = rand.Text()[:10]
			if _, err := w.member.Courier.Send(ctx, p.Bundle(), p.Work.Commit, []string{p.Work.Base}); err != nil {
				return err
			}
		}
		return tell(p)
	})
}

// uploads reports whether another machine may need the attempt's work: the orchestrator, or a standby.
func (a *attempt) uploads() bool { return a.remote() || a.member != nil && a.member.Standby }

// handedPin names the pin of a snapshot for a call. A remote worker needs one only until it has handed that over.
func (a *attempt) handedPin(call agents.Call) string {
	if a.remote() {
		return a.pin() + "-handed"
	}
	return a.pin() + "-" + shortHash(call.ID)
}

// hand gives the orchestrator work that a child needs.
func (a *attempt) hand(ctx context.Context, work worktree.Change) error {
	if !a.uploads() || work.IsZero() {
		return nil
	}
	return a.ship(ctx, protocol.Parcel{Attempt: a.ref, Work: work}, true, func(p protocol.Parcel) error {
		_, err := protocol.Hand.Call(ctx, a.Bus, p)
		return err
	})
}

// keep puts work on a branch in the orchestrator's repository.
func (a *attempt) keep(ctx context.Context, work worktree.Change) (branch string, err error) {
	if !a.uploads() {
		return a.repo.Keep(ctx, a.ref.Run, a.Spec.ID+"-kept", work.Commit, "")
	}
	err = a.ship(ctx, protocol.Parcel{Attempt: a.ref, Work: work}, true, func(p protocol.Parcel) (err error) {
		branch, err = protocol.KeepWork.Call(ctx, a.Bus, p)
		return err
	})
	return branch, err
}

// saved is what the orchestrator has of an agent's files. The transcript's lock orders the checkpoints.
type saved struct {
	// stale is set when the files may differ from work.
	stale  atomic.Bool
	work   worktree.Change
	number int
}

// takeOver tells the orchestrator that the model has the worktree, and from now on answers for all that is in it.
func (a *attempt) takeOver(ctx context.Context) error {
	if !a.uploads() {
		_, err := protocol.Underway.Call(context.WithoutCancel(ctx), a.Bus, a.ref)
		return err
	}
	a.transcript.mu.Lock()
	defer a.transcript.mu.Unlock()
	a.transcript.before = a.checkpoint
	a.saved.stale.Store(true)
	return a.checkpoint()
}

// checkpoint uploads the agent's files if they have changed. It comes before each step enters the
// transcript, which so never tells of work that would be lost with this machine, and is never rewound.
func (a *attempt) checkpoint() error {
	a.editing.mu.Lock()
	running := a.editing.commands > 0
	a.editing.mu.Unlock()
	if !a.saved.stale.Swap(false) && !running {
		return nil
	}
	work, err := a.peek(a.life, a.ref)
	switch first := a.saved.number == 0; {
	case err != nil && !first: // the agent may have broken its worktree for a moment, and gets to mend it
		a.saved.stale.Store(true)
		a.Log.Printf("attempt %s: %v", a.ref.ChangeID(), err)
		return nil
	case err != nil || work == a.saved.work && !first:
		return err
	}
	a.saved.number++
	err = a.ship(a.life, protocol.Parcel{Attempt: a.ref, Work: work, Number: a.saved.number}, true, func(p protocol.Parcel) error {
		_, err := protocol.Checkpoint.Call(a.life, a.Bus, p)
		return err
	})
	if err != nil {
		a.saved.stale.Store(true)
		return err
	}
	a.saved.work = work
	return nil
}
