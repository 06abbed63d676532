package tasklist

import (
	"slices"
	"time"

	"coppice/orchestrator/internal/record"
)

// settle stores what has happened to owners and to handed-over tasks since the last request.
func (t *turn) settle() {
	for _, e := range t.entries {
		if e.Handover != "" {
			e = t.link(e, t.currentRuns())
		}
		switch {
		case e.Done || e.Owner.Address == "":
		case e.Task != "" || e.Status == record.Completed:
			// Mail can set a landed agent to work again, which moves its landing to Earlier.
			if owner := t.taskAt(e.Owner.Address).State; owner.Status.Good() || len(owner.Earlier) > e.Landings {
				e.Done = true
				t.put(e)
			}
		case !t.holds(e):
			t.put(released(e))
		}
	}
}

// link ties an entry to the task that was made of it, if one of the runs has that.
func (t *turn) link(e record.Entry, runs []string) record.Entry {
	for _, id := range runs {
		for _, task := range t.run(id).tasks {
			if task.Spec.Handover == e.Handover {
				e.Handover, e.Task, e.Owner, e.Landings = "", task.Party.Address, task.Party, 0
				t.put(e)
				return e
			}
		}
	}
	return e
}

func (t *turn) lives(p record.Party) bool {
	switch p.Kind {
	case record.AgentParty:
		return !t.taskAt(p.Address).State.Status.Final()
	case record.SessionParty:
		return t.allSessions()[p.Address].Live
	default:
		return p.Kind == record.PersonParty
	}
}

// holds reports whether the owner is still there. A session that has left and come back starts afresh.
func (t *turn) holds(e record.Entry) bool {
	return t.lives(e.Owner) && !t.allSessions()[e.Owner.Address].Joined.After(e.Claimed)
}

// lapsed reports work that ended without landing. The entry is free again, but
// that is not stored: until somebody takes it, `coppice resume` can still land the work.
func (t *turn) lapsed(e record.Entry) bool {
	return !e.Done && e.Owner.Address != "" && !t.lives(e.Owner)
}

func released(e record.Entry) record.Entry {
	e.Status, e.Owner, e.Claimed = record.Pending, record.Party{}, time.Time{}
	e.Done, e.Landings, e.Handover, e.Task = false, 0, "", ""
	return e
}

// openBlockers returns what keeps worker from an entry. What it has completed
// itself does not, since its worktree has that work. A task that is gone blocks nothing.
func (t *turn) openBlockers(e record.Entry, worker record.Party) []string {
	return slices.DeleteFunc(slices.Clone(e.BlockedBy), func(name string) bool {
		blocker, ok := t.entryNamed(name)
		if !ok {
			return t.succeeded(name)
		}
		return blocker.Done || blocker.Status == record.Completed && blocker.Owner == worker
	})
}

// succeeded reports whether no task called RUN/ID has yet to succeed.
func (t *turn) succeeded(name string) bool {
	for _, task := range t.tasksNamed(name) {
		if !task.State.Status.Good() {
			return false
		}
	}
	return true
}
