package tasklist

import (
	"slices"
	"strings"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// writeTodos makes the sender's todos those of the request. One with the same
// words keeps its number. One that has passed to somebody else is left to them.
func (t *turn) writeTodos(request protocol.TodoRequest) (rows []protocol.ListedTask, _ error) {
	from, err := t.peer(request.From)
	if err != nil {
		return nil, err
	}
	if len(request.Todos) > maxTodos {
		return nil, refuse("%d todos are more than the limit of %d", len(request.Todos), maxTodos)
	}
	former := slices.DeleteFunc(t.sorted(), func(e record.Entry) bool { return !e.Todo || e.Creator != from })
	var todos []record.Entry
	added := 0
	for _, todo := range request.Todos {
		e := record.Entry{ID: t.last + added + 1, Subject: strings.TrimSpace(todo.Content), Creator: from, Todo: true}
		if i := slices.IndexFunc(former, func(old record.Entry) bool { return old.Subject == e.Subject }); i >= 0 {
			e = former[i]
			former = slices.Delete(former, i, i+1)
		} else {
			added++
		}
		if e, err = t.rewritten(e, from, todo); err != nil {
			return nil, err
		}
		todos = append(todos, e)
	}
	if err := t.makeRoom(added); err != nil {
		return nil, err
	}
	for _, e := range todos {
		if old := t.entries[e.ID]; old.Status != e.Status || old.Owner != e.Owner || old.ActiveForm != e.ActiveForm {
			t.put(e)
		}
		rows = append(rows, t.row(e))
	}
	for _, e := range former {
		if isFreeTo(e, from) {
			t.put(deleted(e))
		}
	}
	return rows, nil
}

func (t *turn) rewritten(e record.Entry, from record.Party, todo protocol.Todo) (record.Entry, error) {
	if !settable(todo.Status) {
		return e, refuse("%.40q is no status; use pending, in_progress or completed", todo.Status)
	}
	if !isFreeTo(e, from) {
		return e, nil
	}
	if e.ActiveForm = strings.TrimSpace(todo.ActiveForm); e.Status != todo.Status || e.Owner != from {
		if open := t.openBlockers(e, from); len(open) > 0 && todo.Status != record.Pending {
			return e, stillBlocked(e, open)
		}
		e = t.taken(e, from, todo.Status)
	}
	return e, checkSize(e)
}

func isFreeTo(e record.Entry, p record.Party) bool {
	return e.Handover == "" && (e.Owner.Address == "" || e.Owner == p)
}
