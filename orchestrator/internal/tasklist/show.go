package tasklist

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// shownFor is how long an entry that is over stays in the usual listing.
const shownFor = 24 * time.Hour

func (t *turn) list(request protocol.ListRequest) (rows []protocol.ListedTask, _ error) {
	for _, e := range t.sorted() {
		if e.Status != record.Deleted && (request.All || !over(e) || time.Since(e.Updated) < shownFor) {
			rows = append(rows, t.row(e))
		}
	}
	numbers := t.entriesOfTasks()
	for _, id := range t.currentRuns() {
		open := map[string]bool{}
		for name := range t.run(id).named {
			open[name] = !t.succeeded(id + "/" + name)
		}
		for _, task := range t.run(id).tasks {
			if !task.State.Dropped && numbers[task.Party.FullName()] == "" {
				row := taskRow(task)
				row.BlockedBy = needsOf(task, numbers, func(name string) bool { return open[name] })
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

// over reports whether nobody is expected to work on an entry any more.
func over(e record.Entry) bool {
	return e.Done || e.Status == record.Deleted || e.Todo && e.Owner.Address == ""
}

func (t *turn) row(e record.Entry) protocol.ListedTask {
	row := protocol.ListedTask{Status: e.Status, Owner: e.Owner.FullName()}
	switch {
	case e.Task != "":
		row = taskRow(t.taskAt(e.Task))
	case t.lapsed(e):
		row = protocol.ListedTask{Status: record.Pending, Note: e.Owner.FullName() + " completed it, but its change did not land"}
	case e.Status == record.Completed && !e.Done:
		row.Note = "done once its owner's change has landed"
	}
	row.ID, row.Subject, row.Done, row.BlockedBy = number(e), e.Subject, e.Done, t.openBlockers(e, record.Party{})
	return row
}

func taskRow(task protocol.RunTask) protocol.ListedTask {
	name, spec, state := task.Party.FullName(), task.Spec, task.State
	row := protocol.ListedTask{
		ID: name, Task: name, Subject: record.Subject(cmp.Or(spec.Subject, spec.Prompt, spec.Command)),
		Status: state.Status, Done: state.Status.Good(), Owner: name,
	}
	if state.Status.Final() && !row.Done {
		row.Note = state.Fate()
	}
	return row
}

// needsOf names those of a task's needs that pass a test.
func needsOf(task protocol.RunTask, numbers map[string]string, wanted func(string) bool) (names []string) {
	for _, need := range task.Spec.Needs {
		if name := task.Party.Run + "/" + need; wanted(need) {
			names = append(names, cmp.Or(numbers[name], name))
		}
	}
	return names
}

func (t *turn) get(name string) (row protocol.ListedTask, err error) {
	if name, err = t.resolve(name); err != nil {
		return row, err
	}
	if e, ok := t.entryNamed(name); ok {
		row = t.describeEntry(e)
	} else if row, err = t.describeTask(name); err != nil {
		return row, err
	}
	for _, other := range t.sorted() {
		if slices.Contains(other.BlockedBy, name) {
			row.Blocks = append(row.Blocks, number(other))
		}
	}
	return row, nil
}

func (t *turn) describeEntry(e record.Entry) protocol.ListedTask {
	row := t.row(e)
	row.Needs, row.Creator, row.Description, row.ActiveForm = e.BlockedBy, e.Creator.FullName(), e.Description, e.ActiveForm
	row.Type, row.Model, row.Command, row.Check = e.Type, e.Model, e.Command, e.Check
	row.Result, row.Metadata = resultOf(t.taskAt(e.Owner.Address)), map[string]json.RawMessage{}
	for key, value := range e.Metadata {
		row.Metadata[key] = json.RawMessage(value)
	}
	return row
}

func (t *turn) describeTask(name string) (protocol.ListedTask, error) {
	tasks := t.tasksNamed(name)
	if len(tasks) > 1 {
		return protocol.ListedTask{}, refuse("%s stands for %d tasks, such as %s", name, len(tasks), tasks[0].Party.FullName())
	}
	task, numbers := *tasks[0], t.entriesOfTasks()
	row, spec := taskRow(task), task.Spec
	row.Needs = needsOf(task, numbers, func(string) bool { return true })
	row.BlockedBy = needsOf(task, numbers, func(need string) bool { return !t.succeeded(task.Party.Run + "/" + need) })
	row.Description, row.Type, row.Model, row.Command, row.Check = spec.Prompt, spec.Type, spec.Model, spec.Command, spec.Check
	row.Result = resultOf(task)
	for _, other := range t.run(task.Party.Run).tasks {
		needs := slices.Contains(other.Spec.Needs, spec.ID) || slices.Contains(other.Spec.Needs, spec.Group)
		if name := other.Party.FullName(); needs && !other.State.Dropped && numbers[name] == "" {
			row.Blocks = append(row.Blocks, name)
		}
	}
	return row, nil
}

func resultOf(task protocol.RunTask) string {
	if !task.State.Status.Final() {
		return ""
	}
	return strings.TrimSpace(task.State.Result + "\n\n" + task.State.Detail)
}
