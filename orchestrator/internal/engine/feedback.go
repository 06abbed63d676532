package engine

import (
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// sendBack returns a change to its author, or fails the task if that is no use:
// a command does the same again, so only a new tip can help it.
func (e *Engine) sendBack(t *task, failure record.Ending, feedback string) {
	t.Unjudged = false
	canMend := t.hasModel() || t.Clashed && t.spec.Given == nil
	if !canMend || t.Returns >= t.run.config.Retries {
		e.finish(t, failure)
		return
	}
	t.Returns++
	t.Status = record.Pending
	summary, _, _ := strings.Cut(failure.Detail, "\n")
	e.notify(t.run, fmt.Sprintf("%s goes back to its author (%d of %d): %s", t.spec.ID, t.Returns, t.run.config.Retries, strings.TrimSuffix(summary, ":")))
	t.Feedback = t.feedback(failure.Reason, feedback)
	t.activity = "sent back: " + string(failure.Reason)
	e.changed(t)
	e.admit(t)
}

// feedbackFor tells a resumed author why its last change did not land.
func feedbackFor(ended record.State) string {
	switch ended.Reason {
	case record.ReasonGate, record.ReasonConflict, record.ReasonHook, record.ReasonReview, record.ReasonDocument:
		return "Your change did not land, and the user has asked for another try. What stopped it:\n\n" + ended.Detail +
			"\n\nYour worktree holds your work on top of the latest tip. Mend the cause if it is still there, and finish again."
	default:
		return ""
	}
}

func conflictFeedback(paths []string) string {
	return "Your change has not landed: work that landed before it conflicts with it in " + listPaths(paths) + ". " +
		"Your worktree now holds your work merged onto the latest tip. Resolve each conflict so that both changes " +
		"keep their purpose, remove the markers, and finish again. Do not simply drop either side."
}

func gateFeedback(gate string, outcome worktree.Outcome) string {
	return fmt.Sprintf("Your change has not landed: with it on top of the latest tip, the gate `%s` fails.\n\n%s\n\n"+
		"The whole output is in %s. Your worktree now holds your work on that tip, which may differ from the one you "+
		"started with. Trace the failing case through your code before you edit, mend the cause, and finish again. Do not weaken a test to make it pass.",
		gate, outcome.Detail, outcome.Log)
}

func rejectionFeedback(result protocol.Result) string {
	return "Your change has not been queued:\n\n" + result.Detail + "\n\nYour work is still in your worktree. Mend the cause, and finish again."
}

func listPaths(paths []string) string {
	const shown = 10
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
	}
	return strings.Join(paths, ", ")
}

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
