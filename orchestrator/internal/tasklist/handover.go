package tasklist

import (
	"fmt"
	"slices"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// maxResultBytes of an earlier task's report go into the brief of one that it blocked.
const maxResultBytes = 4 << 10

// handover is a set of entries on their way to becoming tasks. They are claimed
// first, so that nobody else starts on them, and each task carries a mark by
// which its entry finds it, also if a crash comes between.
type handover struct {
	*turn
	from    record.Party
	call    string
	entries []record.Entry
}

func (t *turn) handover(request protocol.HandoverRequest) (h handover, err error) {
	h = handover{turn: t, call: callKey(request.From, request.Call)}
	if len(request.IDs) == 0 || len(request.IDs) > maxHandover {
		return h, refuse("name from 1 to %d tasks", maxHandover)
	}
	if h.from, err = t.peer(request.From); err != nil {
		return h, err
	}
	for _, name := range request.IDs {
		e, err := t.entry(name)
		if err != nil {
			return h, err
		}
		if !h.includes(number(e)) {
			h.entries = append(h.entries, e)
		}
	}
	return h, nil
}

func (h handover) includes(name string) bool {
	return slices.ContainsFunc(h.entries, func(e record.Entry) bool { return number(e) == name })
}

func (h handover) mark(e record.Entry) string { return h.call + " " + number(e) }

// begun reports whether this call has claimed the entry before.
func (h handover) begun(e record.Entry) bool {
	return e.Handover == h.mark(e) || h.taskAt(e.Task).Spec.Handover == h.mark(e)
}

func (t *turn) beginHandover(request protocol.HandoverRequest) (specs []record.Spec, _ error) {
	h, err := t.handover(request)
	if err != nil {
		return nil, err
	}
	for _, e := range h.entries {
		if err := h.check(e); err != nil {
			return nil, err
		}
		spec, err := h.spec(e)
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	for _, e := range h.entries {
		if !h.begun(e) {
			e = t.taken(released(e), h.from, record.InProgress)
			e.Handover = h.mark(e)
			t.put(e)
		}
	}
	return specs, nil
}

func (h handover) check(e record.Entry) error {
	switch free := h.lapsed(e); {
	case h.begun(e):
	case !free && (e.Done || e.Status == record.Completed):
		return alreadyCompleted(e)
	case !free && !isFreeTo(e, h.from):
		return alreadyClaimed(e)
	case e.Command != "" && e.CommandBy != h.from.Address, e.Check != "" && e.CheckBy != h.from.Address:
		return refuse("task %d holds a command or check that somebody else wrote, and a command runs only with its author's authority; "+
			"if you want it run with yours, set it again with TaskUpdate", e.ID)
	}
	return nil
}

func taskID(e record.Entry) string { return record.Slug(number(e) + " " + e.Subject) }

func (h handover) spec(e record.Entry) (record.Spec, error) {
	spec := record.Spec{ID: taskID(e), Subject: record.Subject(e.Subject), Command: e.Command, Check: e.Check, Handover: h.mark(e)}
	if e.Command == "" {
		spec.Prompt, spec.Type, spec.Model = strings.TrimSpace(e.Subject+"\n\n"+e.Description), e.Type, e.Model
	}
	open := h.openBlockers(e, record.Party{})
	for _, name := range e.BlockedBy {
		blocker, _ := h.entryNamed(name)
		if h.includes(name) {
			spec.Needs = append(spec.Needs, taskID(blocker))
			continue
		}
		tasks := h.workersOf(name)
		switch waits := slices.Contains(open, name); {
		case len(tasks) == 1 && blocker.Status != record.Completed && h.canNeed(tasks[0]):
			spec.Needs = append(spec.Needs, tasks[0].Spec.ID)
		case waits && !h.begun(e):
			return spec, refuse("task %d is blocked by %s, which has not landed; hand that over too, wait for it, or drop it with removeBlockedBy", e.ID, name)
		case len(tasks) == 1 && spec.Prompt != "" && resultOf(tasks[0]) != "":
			spec.Prompt += fmt.Sprintf("\n\nThis task waited for task %q, whose report was:\n%s", name, agents.Quote(fmt.Sprintf("%.*s", maxResultBytes, resultOf(tasks[0]))))
		}
	}
	return spec, nil
}

// workersOf returns the tasks that do, or did, the work of a blocker.
func (h handover) workersOf(name string) (tasks []protocol.RunTask) {
	if e, ok := h.entryNamed(name); ok && (e.Task != "" || e.Status == record.Completed && e.Owner.Kind == record.AgentParty) {
		tasks = append(tasks, h.taskAt(e.Owner.Address))
	}
	for _, task := range h.tasksNamed(name) {
		tasks = append(tasks, *task)
	}
	return tasks
}

// canNeed reports whether the sender's run can hold a new child back for a task, and give it the result.
func (h handover) canNeed(task protocol.RunTask) bool {
	parent, _ := h.from.Address.Task()
	isChild := task.Spec.Spawn != nil && task.Spec.Spawn.Parent == parent.Task
	return h.from.Run != "" && task.Party.Run == h.from.Run && (task.State.Status.Good() || isChild && !task.State.Status.Final())
}

func (t *turn) endHandover(request protocol.HandoverRequest) (rows []protocol.ListedTask, _ error) {
	h, err := t.handover(request)
	if err != nil {
		return nil, err
	}
	for _, e := range h.entries {
		if e.Handover == h.mark(e) {
			if e = t.link(e, []string{request.Run}); e.Task == "" {
				t.put(released(e))
			}
		}
	}
	t.settle()
	for _, e := range h.entries {
		if e = t.entries[e.ID]; h.begun(e) {
			rows = append(rows, t.row(e))
		}
	}
	return rows, nil
}
