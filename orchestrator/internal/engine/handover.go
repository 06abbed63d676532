package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/workflow"
)

// takeDocument checks what an agent hands over, and makes it the task's result.
// It reports whether that has settled what happens to the task next.
func (e *Engine) takeDocument(t *task, result protocol.Result) bool {
	// Failing tests also fail the check of the task that wrote them.
	reports := t.spec.Flow.SendsBack != "" && result.Outcome == protocol.Rejected && result.Reason == record.ReasonGate
	if t.spec.Flow.Document == "" || result.Outcome != protocol.Finished && !reports {
		return false
	}
	document, failures, err := t.readDocument(result.LastWords)
	if err != nil {
		e.sendBack(t, record.Failure(record.ReasonDocument, "its document is not valid: "+err.Error()),
			"Your document has not been passed on: "+err.Error()+"\n\nMend that, and end your message with the whole document again.")
		return true
	}
	switch t.Result = document; {
	case len(failures) > 0:
		e.returnFailures(t, failures)
	case t.Work.IsZero() && result.Outcome == protocol.Finished:
		e.finish(t, record.Ending{Status: record.Done, Detail: "it handed over its document"})
	default:
		return false
	}
	return true
}

// readDocument also returns a report's failures, by the id of the task to blame.
func (t *task) readDocument(message string) (document string, failures map[string]string, err error) {
	flow := t.spec.Flow
	if document, err = workflow.Extract(flow, message); err != nil {
		return "", nil, err
	}
	switch flow.Document {
	case record.TestsDocument:
		err = workflow.Read[workflow.Tests](document).Check(t.Paths)
	case record.TasksDocument:
		err = workflow.Read[workflow.Plan](document).Check(t.run.config.MaxAgents)
	case record.ReportDocument:
		var authors []string
		for _, author := range t.run.named[flow.SendsBack] {
			if author.hasModel() && author.spec.Flow.TasksFrom == "" {
				authors = append(authors, author.spec.ID)
			}
		}
		failures, err = workflow.Read[workflow.Report](document).ByTask(flow.SendsBack, authors)
	}
	return document, failures, err
}

// returnFailures resumes the agents whose work failed t's tests, and has t wait for them again.
func (e *Engine) returnFailures(t *task, failures map[string]string) {
	r, ids := t.run, slices.Sorted(maps.Keys(failures))
	if t.Returns >= r.config.Retries {
		texts := make([]string, len(ids))
		for i, id := range ids {
			texts[i] = failures[id]
		}
		detail := "the work of " + listPaths(ids) + " still fails its tests:\n" + strings.Join(texts, "")
		e.finish(t, record.Failure(record.ReasonReview, strings.TrimSpace(detail)))
		return
	}
	t.Returns++
	e.notify(r, fmt.Sprintf("%s sends failures back to %s (%d of %d)", t.spec.ID, listPaths(ids), t.Returns, r.config.Retries))
	for _, id := range ids {
		// One that is at work again already is waited for, and is told in the next round if the failure stays.
		if author := r.byID(id); author.revivable() {
			author.Feedback = agents.Input{
				ID: "failures-" + t.ref().ChangeID(),
				Text: fmt.Sprintf("%s has tested what landed, and reports failures in your part:\n\n%s\n\n"+
					"Your worktree is at the latest tip. Reproduce each, mend its cause, and finish again. If a test expects the wrong thing, say why.",
					t.spec.ID, agents.Quote(strings.TrimSpace(failures[id]))),
			}
			e.revive(author)
		}
	}
	e.leaveLine(t)
	t.Status, t.Clashed, t.activity = record.Pending, false, "waiting for "+listPaths(ids)
	t.Feedback = agents.Input{
		ID:   fmt.Sprintf("feedback-%d", t.Attempt),
		Text: "Your failures went back to " + listPaths(ids) + ". Your worktree now holds your files on the latest tip. Run the tests again, and hand over a new report.",
	}
	e.changed(t)
	if slices.ContainsFunc(r.named[t.spec.Flow.SendsBack], func(author *task) bool { return author.Status.Final() && !author.Status.Good() }) {
		e.finish(t, record.Ending{Status: record.Skipped, Detail: "it needs " + t.spec.Flow.SendsBack + ", which did not succeed"})
	} else if r.awaitNeeds(t); t.unmet == 0 {
		e.admit(t)
	}
}

// unfold makes the tasks of a plan, as a group that stands in for t, and reports whether t asks for that.
func (e *Engine) unfold(t *task) bool {
	r, from := t.run, t.spec.Flow.TasksFrom
	if from == "" {
		return false
	}
	plan := workflow.Read[workflow.Plan](r.byID(from).Result)
	if err := plan.Check(r.config.MaxAgents); err != nil { // a resumed run may have another file, or a lower limit
		e.finish(t, record.Failure(record.ReasonDocument, "the document of "+from+" cannot be used: "+err.Error()))
		return true
	}
	first := len(r.tasks)
	for _, spec := range plan.Specs(t.spec) {
		r.enter(e.addTask(r, spec))
	}
	for _, made := range r.tasks[first:] {
		if r.awaitNeeds(made); made.unmet == 0 {
			e.admit(made)
		}
	}
	t.Started = time.Now()
	e.finish(t, record.Ending{Status: record.Done, Detail: fmt.Sprintf("it became the %d task(s) that %s listed", len(plan.Tasks), from)})
	return true
}
