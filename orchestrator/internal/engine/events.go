package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// takeEvents returns what has happened since the run was last stored, causes before their effects.
func (r *run) takeEvents() (events []record.Event) {
	own := record.Event{Kind: record.RunEvent, Status: r.Status, Text: r.Title, CostUSD: r.Usage.CostUSD}
	changed := r.Status != r.stored.Status || r.position == 0
	if changed && !r.Status.Final() {
		events = append(events, own)
	}
	events = append(events, r.unstored.Events...)
	for _, index := range slices.Sorted(maps.Keys(r.unstored.Asks)) {
		events = append(events, r.askEvent(index))
	}
	for _, t := range slices.SortedFunc(maps.Keys(r.shown), func(a, b *task) int { return cmp.Compare(a.index, b.index) }) {
		if status := t.view().State.Status; status != t.told {
			events = append(events, t.event(status))
			t.told = status
		}
	}
	clear(r.shown)
	for _, notice := range r.unstored.Notices {
		events = append(events, record.Event{Kind: record.NoticeEvent, Text: notice.Text})
	}
	if changed && r.Status.Final() {
		events = append(events, own)
	}
	now := time.Now()
	for i := range events {
		events[i].Time = now
	}
	return events
}

func (t *task) event(status record.Status) record.Event {
	event := record.Event{Kind: record.TaskEvent, ID: t.spec.ID, Status: status, CostUSD: t.Usage.CostUSD}
	if t.told == record.Queued && status != record.Waiting { // the gate run that sent it back, if one did
		event.Log = t.GateLog
	}
	if status.Final() {
		event.Reason, event.Commit, event.Branch, event.Log = t.Reason, t.Commit, t.Branch, t.GateLog
		event.Text, _, _ = strings.Cut(t.Detail, "\n")
	}
	return event
}

func (r *run) askEvent(index int) record.Event {
	ask := r.asks[index]
	event := record.Event{Kind: record.InboxEvent, ID: protocol.AskID(r.ID, index), Status: record.Waiting}
	event.Text, _, _ = strings.Cut(ask.Text, "\n")
	for _, asker := range ask.Askers {
		event.Tasks = append(event.Tasks, r.tasks[asker.Task].spec.ID)
	}
	switch {
	case ask.Answer == nil:
	case ask.Kind == record.AskQuestion:
		event.Status = record.Answered
	case ask.Answer.Approved:
		event.Status = record.Approved
	default:
		event.Status = record.Denied
	}
	return event
}

var gateStatuses = map[worktree.ProgressKind]record.Status{
	worktree.GateStarted: record.Running, worktree.GateGreen: record.Passed, worktree.GateRed: record.Failed,
}

// noteGate records the start or end of a gate run, with those of its tasks that are the run's.
func (e *Engine) noteGate(r *run, p worktree.Progress) {
	event := record.Event{Kind: record.GateEvent, Status: gateStatuses[p.Kind], Text: p.Text, Log: p.Log}
	if event.Status == "" {
		return
	}
	for _, id := range p.IDs {
		if t := e.submitted[id]; t != nil && t.run == r {
			event.Tasks = append(event.Tasks, t.spec.ID)
		}
	}
	r.unstored.Events = append(r.unstored.Events, event)
	e.touch(r)
}
