package telemetry

import (
	"slices"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// openRun is what has begun in a run, and not yet ended.
type openRun struct {
	record.Run
	tasks map[string]*openTask
	// endings counts each task's, since mail can set a finished one to work again.
	endings map[string]int
	gates   map[string]*openGate // by log
	inbox   map[string][]string  // the tasks that asked, by entry
}

type openTask struct {
	span           spanID
	status         record.Status
	began, changed time.Time
}

type openGate struct {
	began time.Time
	// counted is set once another run with changes in the same stack has told of the result.
	counted bool
}

func (r *Recorder) open(header record.Run) *openRun {
	run := r.runs[header.ID]
	if run == nil {
		run = &openRun{tasks: map[string]*openTask{}, endings: map[string]int{}, gates: map[string]*openGate{}, inbox: map[string][]string{}}
		r.runs[header.ID] = run
		for _, status := range runEndings { // so that a job's first failure is an increase
			r.counts.runs.at(status, header.Job)
		}
	}
	run.Run = header
	return run
}

// Recovered takes up a run that an earlier daemon left.
func (r *Recorder) Recovered(h record.History) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.open(h.Run)
	for index, state := range h.States {
		id, began := h.Specs[index].ID, h.Run.Activated
		if state.Revived {
			run.endings[id]++
		}
		if state.Status.Final() {
			run.endings[id]++
			continue
		}
		if h.Specs[index].Spawn != nil && state.Started.After(began) {
			began = state.Started
		}
		run.tasks[id] = &openTask{span: run.taskSpan(id), status: state.Status, began: began, changed: time.Now()}
	}
	for index, ask := range h.Asks {
		if id := protocol.AskID(run.ID, index); ask.Answer == nil {
			for _, asker := range ask.Askers {
				run.inbox[id] = append(run.inbox[id], h.Specs[asker.Task].ID)
			}
		}
	}
}

// Stored takes an update, and the run as it was before. It waits for nothing.
func (r *Recorder) Stored(before record.Run, update record.Update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts.spend(before.Usage, update.Run.Usage)
	run := r.open(update.Run)
	for _, event := range update.Events {
		switch event.Kind {
		case record.TaskEvent:
			r.taskChanged(run, event)
		case record.GateEvent:
			r.gateChanged(run, event)
		case record.InboxEvent:
			r.inboxChanged(run, event)
		case record.RunEvent:
			if event.Status.Final() {
				r.runEnded(run, event)
			}
		}
	}
	if run.Status.Final() {
		delete(r.runs, run.ID)
	}
}

func (r *Recorder) taskChanged(run *openRun, e record.Event) {
	task := run.tasks[e.ID]
	if task == nil {
		task = &openTask{span: run.taskSpan(e.ID), began: e.Time}
		run.tasks[e.ID] = task
	} else {
		r.counts.taskTimes.observe(e.Time.Sub(task.changed), string(task.status))
		r.emit(run, span{SpanID: newSpanID(), ParentSpanID: task.span, Name: string(task.status)}, task.changed, e.Time, text("coppice.task", e.ID))
	}
	if task.status, task.changed = e.Status, e.Time; !e.Status.Final() {
		return
	}
	delete(run.tasks, e.ID)
	run.endings[e.ID]++
	r.counts.tasks.add(1, string(e.Status), string(e.Reason))
	r.emit(run, span{SpanID: task.span, ParentSpanID: run.rootSpan(), Name: "task", Status: statusOf(e)}, task.began, e.Time,
		text("coppice.task", e.ID), text("coppice.status", e.Status), text("coppice.reason", e.Reason),
		text("coppice.commit", e.Commit), amount("coppice.cost_usd", e.CostUSD))
}

// gateChanged says nothing of a gate run that is cut short, which has no result.
func (r *Recorder) gateChanged(run *openRun, e record.Event) {
	if e.Status == record.Running {
		run.gates[e.Log] = &openGate{began: e.Time}
		return
	}
	gate := run.gates[e.Log]
	if gate == nil {
		return
	}
	delete(run.gates, e.Log)
	r.emit(run, span{SpanID: newSpanID(), ParentSpanID: run.rootSpan(), Name: "gate", Status: statusOf(e)}, gate.began, e.Time,
		text("coppice.status", e.Status), number("coppice.changes", int64(len(e.Tasks))))
	if gate.counted {
		return
	}
	r.counts.gates.add(1, string(e.Status))
	r.counts.gateTimes.observe(e.Time.Sub(gate.began))
	for _, other := range r.runs {
		if shared := other.gates[e.Log]; shared != nil {
			shared.counted = true
		}
	}
}

func (r *Recorder) inboxChanged(run *openRun, e record.Event) {
	if e.Status == record.Waiting {
		run.inbox[e.ID] = e.Tasks
		return
	}
	delete(run.inbox, e.ID)
	r.counts.answers.add(1, string(e.Status))
}

func (r *Recorder) runEnded(run *openRun, e record.Event) {
	r.counts.runs.add(1, string(e.Status), run.Job)
	r.counts.runTimes.observe(e.Time.Sub(run.Activated))
	attributes := []attribute{
		text("coppice.status", e.Status), text("coppice.kind", run.Kind), text("coppice.target", run.Target),
		text("coppice.job", run.Job), amount("coppice.cost_usd", run.Usage.CostUSD),
	}
	for _, used := range tokensOf(run.Usage) {
		attributes = append(attributes, number("coppice.tokens."+used.kind, used.count))
	}
	r.emit(run, span{SpanID: run.rootSpan(), Name: "run", Status: statusOf(e)}, run.Activated, e.Time, attributes...)
}

// waiting counts the inbox entries for which a task still waits.
func (run *openRun) waiting() (entries int) {
	for _, askers := range run.inbox {
		if slices.ContainsFunc(askers, func(id string) bool { return run.tasks[id] != nil && run.tasks[id].status == record.Waiting }) {
			entries++
		}
	}
	return entries
}
