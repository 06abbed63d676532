package tasklist

import (
	"cmp"
	"strings"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// move changes an entry's owner and status. No edit takes an entry from a
// living owner in one step, so of many that claim it, one succeeds.
func (t *turn) move(e record.Entry, from record.Party, edit protocol.TaskEdit) (record.Entry, error) {
	releases := edit.Status == record.Pending || edit.Owner != nil && *edit.Owner == ""
	switch {
	case edit.Status != "" && !settable(edit.Status):
		return e, refuse("%.40q is no status; use pending, in_progress, completed or deleted", edit.Status)
	case edit.Status == "" && edit.Owner == nil, e.Status == record.Completed && edit.Status == record.Completed && e.Owner == from:
		return e, nil
	case e.Status == record.Completed && edit.Status != record.Pending:
		return e, alreadyCompleted(e)
	case releases && cmp.Or(edit.Status, record.Pending) == record.Pending:
		if edit.Owner == nil || *edit.Owner == "" {
			return released(e), nil
		}
		if e.Owner == from || e.Status == record.Completed {
			e = released(e)
		}
	}
	owner := from
	if edit.Owner != nil && *edit.Owner != "" {
		var err error
		if owner, err = t.partyNamed(*edit.Owner, from); err != nil {
			return e, err
		}
	}
	if edit.Status == record.Completed && owner != from {
		return e, refuse("only its owner can complete task %d", e.ID)
	}
	if e.Owner.Address != "" && e.Owner != owner && e.Owner != from {
		return e, alreadyClaimed(e)
	}
	assigns := owner != from && edit.Status != record.InProgress
	if open := t.openBlockers(e, owner); len(open) > 0 && !assigns {
		return e, stillBlocked(e, open)
	}
	return t.taken(e, owner, cmp.Or(edit.Status, e.Status)), nil
}

func settable(s record.Status) bool {
	return s == record.Pending || s == record.InProgress || s == record.Completed
}

// taken gives an entry to an owner. What a session completes is done at once,
// since no change of its own is known to go with it.
func (t *turn) taken(e record.Entry, owner record.Party, status record.Status) record.Entry {
	e.Owner, e.Status, e.Claimed = owner, status, time.Now()
	e.Done = status == record.Completed && owner.Kind != record.AgentParty
	e.Landings = len(t.taskAt(owner.Address).State.Earlier)
	return e
}

func alreadyClaimed(e record.Entry) error {
	return refuse("task %d is already claimed by %s; pick another", e.ID, e.Owner.FullName())
}

func alreadyCompleted(e record.Entry) error {
	return refuse("task %d has already been completed by %s", e.ID, e.Owner.FullName())
}

func stillBlocked(e record.Entry, open []string) error {
	return refuse("task %d is blocked by %s, which must be completed and have landed first", e.ID, strings.Join(open, ", "))
}
