package engine

import (
	"errors"
	"strings"

	"coppice/orchestrator/internal/findings"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// maxReports keeps an agent that repeats itself from filling the store.
const maxReports = 20

func (e *Engine) listenForOutputs() error {
	return errors.Join(
		protocol.ReportFindings.Handle(e.ctx, e.bus, inLoop(e, e.takeFindings)),
		protocol.GiveUp.Handle(e.ctx, e.bus, inLoop(e, e.giveUp)),
		protocol.Learn.Handle(e.ctx, e.bus, inLoop(e, e.learn)),
	)
}

// Holder implements outputs.Runs.
func (e *Engine) Holder(ref record.AttemptRef) (string, error) {
	return ask(e, func() (string, error) {
		if t := e.leased(ref); t != nil {
			return t.spec.ID, nil
		}
		return "", errOldAttempt
	})
}

func (e *Engine) takeFindings(request protocol.FindingsRequest) (none protocol.None, _ error) {
	t := e.leased(request.Attempt)
	if t == nil {
		return none, errOldAttempt
	}
	r, made := t.run, 0
	for _, report := range r.reports {
		if report.Task != t.index {
			continue
		}
		if made++; report.Call == request.Call {
			return none, nil
		}
	}
	if made >= maxReports {
		return none, refusal("you have made %d reports, which is the limit; put the rest in your last message", made)
	}
	found, err := findings.Clean(request.Findings, t.dir)
	if err != nil {
		return none, refusal("%v", err)
	}
	report := record.Report{Task: t.index, Call: request.Call, Findings: found}
	r.reports, r.unstored.Reports = append(r.reports, report), append(r.unstored.Reports, report)
	if e.changed(t); len(found) > 0 {
		e.notify(r, "there are findings; `coppice findings "+r.ID+"` lists them")
	}
	return none, nil
}

// resultWithFindings is what the tasks that need t are told.
func (t *task) resultWithFindings() string {
	found, _ := findings.Of(t.run.reports, t.index)
	if len(found) == 0 {
		return t.Result
	}
	return strings.TrimSpace(t.Result + "\n\nIts findings:\n" + record.ListFindings(found))
}

// giveUp serves EndConversation. The ending is stored first, so no crash lets the work land.
func (e *Engine) giveUp(request protocol.TextRequest) (none protocol.None, _ error) {
	t := e.leased(request.Attempt)
	if t == nil {
		return none, errOldAttempt
	}
	e.halt([]*task{t}, record.Failure(record.ReasonModel, "it ended the conversation: "+request.Text))
	return none, nil
}
