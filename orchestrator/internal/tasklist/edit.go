package tasklist

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

func (t *turn) create(from record.Party, edit protocol.TaskEdit) (protocol.ListedTask, error) {
	call := callKey(from.Address, edit.Call)
	for _, e := range t.entries {
		if e.FirstCall == call {
			return t.row(e), nil
		}
	}
	if err := t.makeRoom(1); err != nil {
		return protocol.ListedTask{}, err
	}
	return t.apply(from, edit, record.Entry{ID: t.last + 1, Status: record.Pending, Creator: from, FirstCall: call})
}

func (t *turn) update(from record.Party, edit protocol.TaskEdit) (protocol.ListedTask, error) {
	for _, e := range t.entries {
		if e.LastCall == callKey(from.Address, edit.Call) {
			return t.row(e), nil
		}
	}
	e, err := t.entry(edit.ID)
	if err != nil {
		return protocol.ListedTask{}, err
	}
	if t.lapsed(e) && (edit.Status != "" || edit.Owner != nil) {
		e = released(e)
	}
	if err := t.mayEdit(from, edit, e); err != nil {
		return protocol.ListedTask{}, err
	}
	if edit.Status == record.Deleted {
		e = deleted(e)
		e.LastCall = callKey(from.Address, edit.Call)
		t.put(e)
		return t.row(e), nil
	}
	return t.apply(from, edit, e)
}

// deleted keeps the number, so that no other entry is given it.
func deleted(e record.Entry) record.Entry {
	return record.Entry{ID: e.ID, Subject: e.Subject, Status: record.Deleted, FirstCall: e.FirstCall}
}

// mayEdit leaves an entry that has an owner to that owner, its creator and people.
func (t *turn) mayEdit(from record.Party, edit protocol.TaskEdit, e record.Entry) error {
	inCharge := from == e.Owner || from == e.Creator || from.Kind == record.PersonParty
	switch {
	case e.Handover != "":
		return refuse("task %d is being handed over by %s; pick another", e.ID, e.Owner.FullName())
	case e.Task != "" && !t.lapsed(e) && (!e.Done || edit.Status != record.Deleted):
		return refuse("task %d has become %s, and its status follows that task's by itself", e.ID, e.Owner.FullName())
	case edit.Status == record.Deleted && !inCharge && t.lives(e.Creator):
		return refuse("task %d is for %s, who made it, to delete", e.ID, e.Creator.FullName())
	case edit.Status != record.Deleted && !inCharge && e.Done:
		return alreadyCompleted(e)
	case !inCharge && e.Owner.Address != "" && !e.Done && !t.lapsed(e):
		return alreadyClaimed(e)
	}
	return nil
}

// apply stores all of an edit or none. The entry itself goes last, since it marks the call as done.
func (t *turn) apply(from record.Party, edit protocol.TaskEdit, e record.Entry) (row protocol.ListedTask, err error) {
	formerOwner := e.Owner
	if e, err = t.reworded(e, from, edit); err != nil {
		return row, err
	}
	if e.BlockedBy, err = t.blockers(e, edit); err != nil {
		return row, err
	}
	blocked, err := t.blockedBy(e, from, edit.AddBlocks)
	if err != nil {
		return row, err
	}
	if e, err = t.move(e, from, edit); err != nil {
		return row, err
	}
	changed := append(slices.Clip(blocked), e)
	for _, each := range changed {
		if err := checkSize(each); err != nil {
			return row, err
		}
	}
	if cycle := t.cycle(changed); cycle != nil {
		return row, refuse("that would make a cycle: %s", strings.Join(cycle, " is blocked by "))
	}
	e.LastCall = callKey(from.Address, edit.Call)
	for _, each := range append(blocked, e) {
		t.put(each)
	}
	if e.Owner != formerOwner && e.Owner != from && e.Owner.Address != "" && t.fault == nil {
		text := fmt.Sprintf("%q has made you the owner of task %d. TaskGet shows it.", from.FullName(), e.ID)
		t.fault = t.Post.Tell(t.ctx, e.Owner.Address, "assigned "+e.LastCall, text)
	}
	return t.row(e), nil
}

func (t *turn) reworded(e record.Entry, from record.Party, edit protocol.TaskEdit) (record.Entry, error) {
	for field, given := range map[*string]*string{
		&e.Subject: edit.Subject, &e.Description: edit.Description, &e.ActiveForm: edit.ActiveForm,
		&e.Type: edit.Type, &e.Model: edit.Model, &e.Command: edit.Command, &e.Check: edit.Check,
	} {
		*field = strings.TrimSpace(*cmp.Or(given, field))
	}
	if edit.Command != nil {
		e.CommandBy = from.Address
	}
	if edit.Check != nil {
		e.CheckBy = from.Address
	}
	metadata := map[string]string{}
	maps.Copy(metadata, e.Metadata)
	for key, value := range edit.Metadata {
		if metadata[key] = string(value); len(value) == 0 || string(value) == "null" {
			delete(metadata, key)
		}
	}
	if e.Metadata = metadata; edit.Model != nil && e.Model != "" {
		if err := t.CheckModel(e.Model); err != nil {
			return e, refuse("%v", err)
		}
	}
	return e, nil
}

func (t *turn) blockers(e record.Entry, edit protocol.TaskEdit) ([]string, error) {
	if len(edit.AddBlockedBy)+len(edit.RemoveBlockedBy)+len(edit.AddBlocks) > maxBlockers {
		return nil, refuse("one call can change at most %d dependencies", maxBlockers)
	}
	names := slices.Clone(e.BlockedBy)
	for _, given := range edit.RemoveBlockedBy {
		name, _ := t.resolve(given) // one that is gone goes by the name that it had
		names = slices.DeleteFunc(names, func(had string) bool { return had == name || had == given })
	}
	for _, given := range edit.AddBlockedBy {
		name, err := t.resolve(given)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// blockedBy returns the named entries as they are once e blocks them.
func (t *turn) blockedBy(e record.Entry, from record.Party, names []string) (blocked []record.Entry, _ error) {
	for _, name := range names {
		other, err := t.entry(name)
		if err == nil {
			err = t.mayEdit(from, protocol.TaskEdit{}, other)
		}
		switch {
		case err != nil:
			return nil, err
		case other.ID == e.ID:
			return nil, refuse("that would make a cycle: %d is blocked by %[1]d", e.ID)
		case !slices.Contains(other.BlockedBy, number(e)):
			other.BlockedBy = append(slices.Clone(other.BlockedBy), number(e))
			blocked = append(blocked, other)
		}
	}
	return blocked, nil
}

// cycle returns a path of blockers from the last of some changed entries back to
// it, or nil. Every new dependency touches that entry, and no run's task waits for one.
func (t *turn) cycle(changed []record.Entry) []string {
	blockers := map[string][]string{}
	for _, e := range append(t.sorted(), changed...) {
		blockers[number(e)] = e.BlockedBy
	}
	start, seen := number(changed[len(changed)-1]), map[string]bool{}
	var walk func(name string) []string
	walk = func(name string) []string {
		for _, next := range blockers[name] {
			if next == start {
				return []string{name, start}
			}
			if !seen[next] {
				seen[next] = true
				if rest := walk(next); rest != nil {
					return append([]string{name}, rest...)
				}
			}
		}
		return nil
	}
	return walk(start)
}
