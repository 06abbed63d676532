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
		r, isReplica := replicaOf(blob.Name)
		p, isWork := protocol.ParcelOf(blob.Name)
		needed := !blob.Unfinished && (isReplica && e.headers[r.run].ID != "" || isWork && !e.hasEnded(p.Attempt.TaskRef))
		if !needed && time.Since(blob.Stored) > sweepEvery {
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
