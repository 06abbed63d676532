package engine

import (
	"slices"
	"time"

	"coppice/configs"
	"coppice/orchestrator/internal/record"
)

// stage is how far a run with no unfinished task is from its end.
type stage int

const (
	working stage = iota
	publishing
	published
	announced
	closing
)

// conclude takes the next step to the run's end. A step that needs time holds
// the run in a stage that is not named here.
func (e *Engine) conclude(r *run) {
	switch {
	case r.announcing > 0:
	case r.stage == working:
		r.stage = publishing
		e.deliverBranch(r, func() {
			r.stage = published
			e.touch(r)
		})
	case r.stage == published:
		r.stage = announced
		e.announce(r, "RunEnded", map[string]string{"status": string(r.outcome()), "title": r.Title, "pull_request": r.PullRequest})
	case r.stage == announced:
		r.stage = closing
		e.closeKits(r, func() { e.endRun(r) })
	}
}

// deliverBranch deals with the run's own branch, if it has one.
func (e *Engine) deliverBranch(r *run, then func()) {
	keptAny := slices.ContainsFunc(r.tasks, (*task).onOwnBranch)
	switch {
	case r.HasOwnBranch() && !keptAny && r.PullRequest == "":
		repo, branch, origin := r.repo, r.Landing.Branch, r.Origin
		e.background(func() func() {
			_ = repo.DeleteBranch(e.ctx, branch, origin) // it holds nothing, so leaving it harms nothing
			return then
		})
	case r.config.Land == configs.LandPR && keptAny && !r.Stopping:
		e.publish(r, then)
	default:
		e.post(then)
	}
}

func (r *run) outcome() record.Status {
	status := record.Succeeded
	for _, t := range r.tasks {
		switch {
		case t.Dropped || t.Dismissed || t.Status.Good():
		case t.Status == record.Failed && !r.Stopping:
			status = record.Failed
		case status == record.Succeeded:
			status = record.Stopped
		}
	}
	return status
}

// endRun takes a round of its own, so that a run's last record is a small one,
// which is all that a starting daemon reads of it.
func (e *Engine) endRun(r *run) {
	r.Status, r.Ended = r.outcome(), time.Now()
	r.Stopping, r.env, r.kits = false, nil, nil
	e.touch(r)
	e.supplies.Delete(r.ID)
	delete(e.active, r.ID)
	e.lastEnded = r
	for _, waiter := range r.whenEnded {
		waiter()
	}
	r.whenEnded = nil
}
