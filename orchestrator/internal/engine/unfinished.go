package engine

import (
	"context"

	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// Unfinished is a task that is at work, or has work that may yet land.
type Unfinished struct {
	Party   record.Party
	Attempt record.AttemptRef
	// Target is the branch that the work is meant for, and Landing where the queue puts it.
	Target  string
	Landing worktree.Target
	Gate    worktree.Gate
	// Work is what its earlier attempts left.
	Work            worktree.Change
	Running, Queued bool
	// Lander is the agent or session whose own work the task only lands, if any.
	Lander record.Address
	// ByModel is set if a model had a hand in the work, and ReadsMail if one does it.
	ByModel, ReadsMail bool
}

// Unfinished lists such tasks of all the active runs.
func (e *Engine) Unfinished() ([]Unfinished, error) {
	return ask(e, func() (tasks []Unfinished, _ error) {
		for _, r := range e.active {
			gate := r.gate()
			for _, t := range r.tasks {
				if t.Status.Final() || t.serves() || !r.running[t] && t.Work.IsZero() {
					continue
				}
				var lander record.Address
				if t.spec.Given != nil {
					lander = t.maker()
				}
				tasks = append(tasks, Unfinished{
					Party: record.AgentOf(t.ref().TaskRef, t.spec.ID), Attempt: t.ref(),
					Target: r.Target, Landing: r.Landing, Gate: gate, Work: t.Work, Lander: lander,
					Running: r.running[t], Queued: t.Status == record.Queued, ByModel: t.spec.ByModel(), ReadsMail: t.hasModel(),
				})
			}
		}
		return tasks, nil
	})
}

// Notify tells whoever follows a run, if that is still active.
func (e *Engine) Notify(run, text string) {
	e.post(func() {
		if r := e.active[run]; r != nil {
			e.notify(r, text)
		}
	})
}

// Rehearse runs a gate on changes together, in the merge queue's worktrees, and lands nothing.
func (e *Engine) Rehearse(ctx context.Context, target worktree.Target, gate worktree.Gate, changes []worktree.Change) (worktree.Rehearsal, error) {
	return e.queue.Rehearse(ctx, target, gate, changes)
}
