package engine

import (
	"fmt"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// feedback is what an agent is told of its last attempt. It repeats the lessons so far, which a summary may have lost.
func (t *task) feedback(reason record.Reason, text string) agents.Input {
	red := reason == record.ReasonGate
	if red && len(t.Lessons) > 0 {
		text += "\n\n" + record.TellLessons("your earlier attempts", t.Lessons)
	}
	return agents.Input{ID: fmt.Sprintf("feedback-%d", t.Attempt), Text: text, Reflect: red && t.run.config.Reflection}
}

func (e *Engine) learn(request protocol.TextRequest) (none protocol.None, _ error) {
	t := e.leased(request.Attempt)
	if t == nil {
		return none, errOldAttempt
	}
	t.Lessons = record.WithLessons(t.Lessons, request.Text)
	e.changed(t)
	return none, nil
}
