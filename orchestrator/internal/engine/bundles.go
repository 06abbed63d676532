package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

const (
	// transitPrefix starts the name of a bundle for a worker.
	transitPrefix = "transit."
	// sweepEvery is also the least time for which a bundle that nobody has asked for stays.
	sweepEvery = 15 * time.Minute
)

func (e *Engine) obtained(bundle string) {
	if strings.HasPrefix(bundle, transitPrefix) {
		e.discard(bundle)
	}
}

// discard deletes blobs without waiting. One that stays is swept later.
func (e *Engine) discard(bundles ...string) {
	go func() {
		for _, name := range bundles {
			_ = courier.Bundles.Delete(e.ctx, e.bus, name)
		}
	}()
}

// clearBundles lets go of what a standby would have needed for a task that has now ended.
func (e *Engine) clearBundles(t *task) {
	bundles := t.seat.bundles
	if t.spec.Given != nil && t.spec.Given.Bundle != "" && e.fleet != nil {
		bundles = append(bundles, t.spec.Given.Bundle)
	}
	if len(bundles) > 0 && e.hasEnded(t.ref().TaskRef) {
		t.seat = seat{}
		e.onceStored(func() { e.discard(bundles...) })
	}
}

// restoreBundles takes in the unfinished work that another orchestrator had. It comes before the loop starts.
func (e *Engine) restoreBundles() error {
	blobs, err := courier.Bundles.List(e.ctx, e.bus)
	if err != nil {
		return err
	}
	for _, blob := range blobs {
		p, ok := protocol.ParcelOf(blob.Name)
		if !ok || e.hasEnded(p.Attempt.TaskRef) {
			continue
		}
		t := e.activeTask(p.Attempt.TaskRef)
		t.seat.bundles = append(t.seat.bundles, blob.Name)
		if !e.lacks(p.Work.Commit) {
			continue
		}
		err := e.takeIn(e.ctx, e.repo, p, t.run.Landing)
		if err == nil {
			err = e.repo.Pin(e.ctx, handedPin(p), p.Work.Commit)
		}
		if err != nil && p.Work == t.Work {
			e.notify(t.run, "the work of "+t.spec.ID+" could not be taken over: "+err.Error())
		}
	}
	for _, r := range e.active {
		for _, t := range r.tasks {
			if !t.Status.Final() && !t.Work.IsZero() && r.foundLanded[t.ref().ChangeID()] == "" && e.lacks(t.Work.Commit) && e.ctx.Err() == nil {
				e.doWithout(t)
			}
		}
	}
	e.sweepBundles(blobs)
	return e.ctx.Err()
}

// doWithout deals with a task whose work only another orchestrator has. A model's transcript tells of
// files that it would not find, so only a command can start again.
func (e *Engine) doWithout(t *task) {
	lost := t.Work.Commit
	if t.Work = (worktree.Change{}); t.spec.ByModel() || t.spec.Given != nil {
		t.Halt = new(record.Failure(record.ReasonSystem, "its work, commit "+lost+", is only in the clone of an earlier orchestrator"))
	} else if t.Status != record.Running {
		t.Status = record.Pending
	}
	e.changed(t)
}

// takeGiven brings in a change that a person or a session in another clone wants landed.
func (e *Engine) takeGiven(ctx context.Context, repo *repository.Repo, given *record.Given, landing worktree.Target) error {
	p, sent := protocol.ParcelOf(given.Bundle)
	if e.fleet == nil {
		return nil
	}
	switch here := !e.lacks(given.Change.Commit); {
	case here && messaging.FromCluster(ctx): // it may have arrived before, and been refused
		return repo.CheckLFS(ctx, given.Change)
	case here || !sent:
		return nil
	}
	err := e.takeIn(ctx, repo, p, landing)
	if err != nil && e.lacks(p.Work.Base) {
		return messaging.Refusal(fmt.Sprintf("the change builds on %.10s, which the orchestrator's clone lacks; land or push that first", p.Work.Base))
	}
	return err
}

func (e *Engine) lacks(commit string) bool {
	_, err := e.repo.Resolve(e.ctx, commit)
	return err != nil
}

// sweepBundles deletes the blobs that crashes have left.
func (e *Engine) sweepBundles(blobs []messaging.Blob) {
	var spent []string
	for _, blob := range blobs {
		if p, isWork := protocol.ParcelOf(blob.Name); time.Since(blob.Stored) > sweepEvery && (!isWork || e.hasEnded(p.Attempt.TaskRef)) {
			spent = append(spent, blob.Name)
		}
	}
	e.onceStored(func() { e.discard(spent...) })
	time.AfterFunc(sweepEvery, func() {
		if blobs, _ := courier.Bundles.List(e.ctx, e.bus); e.ctx.Err() == nil { // without a list, the next sweep does it
			e.post(func() { e.sweepBundles(blobs) })
		}
	})
}

// hasEnded is false for a candidate or its tests while their run lasts, since other tasks need their work.
func (e *Engine) hasEnded(ref record.TaskRef) bool {
	t := e.activeTask(ref)
	return t == nil || t.Status.Final() && !t.serves() // trials and the winner need that work until the run ends
}
