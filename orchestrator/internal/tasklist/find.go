package tasklist

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"coppice/internal/suggest"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const maxEndedRuns = 128

type run struct {
	ended time.Time
	tasks []protocol.RunTask
	// named holds tasks by id, and by group.
	named map[string][]*protocol.RunTask
}

// run returns a run with no tasks if there is none of that id.
func (t *turn) run(id string) *run {
	if t.runs[id] == nil {
		t.runs[id] = t.loadRun(id)
	}
	return t.runs[id]
}

func (t *turn) loadRun(id string) *run {
	header, err := t.Runs.Header(id)
	over := header.Status.Final()
	if kept := t.ended[id]; over && kept != nil && kept.ended.Equal(header.Ended) {
		return kept
	}
	r := &run{ended: header.Ended, named: map[string][]*protocol.RunTask{}}
	if header.ID != "" {
		r.tasks, err = t.Runs.Tasks(t.ctx, id)
	}
	for i, task := range r.tasks {
		for _, name := range slices.Compact([]string{task.Spec.ID, task.Spec.Group}) {
			if name != "" && !task.State.Dropped {
				r.named[name] = append(r.named[name], &r.tasks[i])
			}
		}
	}
	if t.fault = cmp.Or(t.fault, err); over && err == nil {
		maps.DeleteFunc(t.ended, func(string, *run) bool { return len(t.ended) >= maxEndedRuns }) // one at random
		t.ended[id] = r
	}
	return r
}

func (t *turn) currentRuns() []string {
	ids, err := t.Runs.CurrentRuns()
	t.fault = cmp.Or(t.fault, err)
	return ids
}

// taskAt returns the task of an agent's address. One that cannot be found counts as stopped.
func (t *turn) taskAt(address record.Address) protocol.RunTask {
	if ref, ok := address.Task(); ok && ref.Task < len(t.run(ref.Run).tasks) {
		return t.run(ref.Run).tasks[ref.Task]
	}
	return protocol.RunTask{State: record.State{Status: record.Stopped}}
}

// tasksNamed returns the task called RUN/ID, or the tasks that `each` made of it.
func (t *turn) tasksNamed(name string) []*protocol.RunTask {
	id, task, qualified := strings.Cut(name, "/")
	if !qualified {
		return nil
	}
	return t.run(id).named[task]
}

// entryNamed takes a number, with or without a #.
func (t *turn) entryNamed(name string) (record.Entry, bool) {
	id, _ := strconv.Atoi(strings.TrimPrefix(name, "#")) // no entry has the number 0
	e, ok := t.entries[id]
	return e, ok && e.Status != record.Deleted
}

// resolve returns the one name of a task: its entry's number if it has one, and otherwise RUN/ID.
func (t *turn) resolve(name string) (string, error) {
	name = strings.TrimSpace(name)
	if e, ok := t.entryNamed(name); ok {
		return number(e), nil
	}
	found := []string{name}
	if len(t.tasksNamed(name)) == 0 {
		found = nil
		for _, id := range t.currentRuns() {
			if len(t.run(id).named[name]) > 0 {
				found = append(found, id+"/"+name)
			}
		}
	}
	switch len(found) {
	case 0:
		return "", t.unknown(name)
	case 1:
		return cmp.Or(t.entriesOfTasks()[found[0]], found[0]), nil
	}
	return "", refuse("%q could mean %s; use one of those", name, strings.Join(found, " or "))
}

func (t *turn) unknown(name string) error {
	var known []string
	for _, id := range t.currentRuns() {
		for _, task := range t.run(id).tasks {
			known = append(known, task.Spec.ID, task.Party.FullName())
		}
	}
	if _, err := strconv.Atoi(name); err != nil {
		if near := suggest.Nearest(name, known); near != "" {
			return refuse("there is no task %.80q; did you mean %q?", name, near)
		}
	}
	return refuse("there is no task %.80q on the list", name)
}

// entriesOfTasks gives, by RUN/ID, the number of the entry that became that task.
func (t *turn) entriesOfTasks() map[string]string {
	numbers := map[string]string{}
	for _, e := range t.entries {
		if e.Task != "" {
			numbers[e.Owner.FullName()] = number(e)
		}
	}
	return numbers
}

// entry returns the entry that a name means, which a run's own task does not have.
func (t *turn) entry(name string) (record.Entry, error) {
	name, err := t.resolve(name)
	e, ok := t.entryNamed(name)
	if err == nil && !ok {
		err = refuse("%s belongs to its run, which alone changes it", name)
	}
	return e, err
}

func (t *turn) allSessions() map[record.Address]record.Session {
	if t.sessions == nil {
		t.sessions = map[record.Address]record.Session{}
		for _, s := range t.Post.Sessions() {
			t.sessions[s.Address] = s
		}
	}
	return t.sessions
}

// peer returns the agent or session that sent a request.
func (t *turn) peer(address record.Address) (record.Party, error) {
	party := t.taskAt(address).Party
	if s, ok := t.allSessions()[address]; ok {
		party = s.Party()
	}
	if party.Address == "" || !t.lives(party) {
		return party, refuse("%.80q is no agent at work, and no session that is online", address)
	}
	return party, nil
}

// partyNamed finds an agent at work or a session that is online, first in the asker's own run.
func (t *turn) partyNamed(name string, asker record.Party) (record.Party, error) {
	if name == "me" || name == asker.Name {
		return asker, nil
	}
	var all []record.Party
	for _, s := range t.allSessions() {
		all = append(all, s.Party())
	}
	for _, id := range t.currentRuns() {
		for _, task := range t.run(id).tasks {
			if task.Spec.Prompt != "" {
				all = append(all, task.Party)
			}
		}
	}
	all = slices.DeleteFunc(all, func(p record.Party) bool { return p.Name != name && p.FullName() != name || !t.lives(p) })
	if own := slices.IndexFunc(all, func(p record.Party) bool { return p.Run != "" && p.Run == asker.Run }); own >= 0 {
		return all[own], nil
	}
	if len(all) != 1 {
		return record.Party{}, refuse("%d agents at work or sessions online are called %.80q; "+
			"take a name from ListAgents, or claim the task yourself with the status in_progress and no owner", len(all), name)
	}
	return all[0], nil
}
