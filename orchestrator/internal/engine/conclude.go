package engine

import (
	"slices"
	"time"

	"coppice/configs"
	"coppice/orchestrator/internal/record"
)

// conclude deals with the run's own branch, if it has one, and ends the run.
func (e *Engine) conclude(r *run) {
	r.concluding = true
	keptAny := slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Status == record.Kept })
	switch {
	case r.HasOwnBranch() && !keptAny && r.PullRequest == "":
		repo, branch, origin := r.repo, r.Landing.Branch, r.Origin
		e.background(func() func() {
			_ = repo.DeleteBranch(e.ctx, branch, origin) // it holds nothing, so leaving it harms nothing
			return func() { e.endRun(r) }
		})
	case r.config.Land == configs.LandPR && keptAny && !r.Stopping:
		e.publish(r)
	default:
		e.post(func() { e.endRun(r) })
	}
}

// endRun takes a round of its own, so that a run's last record is a small one,
// which is all that a starting daemon reads of it.
func (e *Engine) endRun(r *run) {
	r.Status = record.Succeeded
	for _, t := range r.tasks {
		switch {
		case t.Dropped || t.Status.Good():
		case t.Status == record.Failed && !r.Stopping:
			r.Status = record.Failed
		case r.Status == record.Succeeded:
			r.Status = record.Stopped
		}
	}
	r.Ended, r.Stopping, r.env = time.Now(), false, nil
	e.touch(r)
	e.envs.Delete(r.ID)
	delete(e.active, r.ID)
	e.lastEnded = r
	for _, waiter := range r.whenEnded {
		waiter()
	}
	r.whenEnded = nil
}
