package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/workflow"
)

// byID returns the run's task with an id, or nil.
func (r *run) byID(id string) *task {
	among := r.named[id]
	if r.named == nil { // only an active run has a graph
		among = r.tasks
	}
	if at := slices.IndexFunc(among, func(t *task) bool { return t.spec.ID == id }); at >= 0 {
		return among[at]
	}
	return nil
}

// serves reports whether the task is a candidate, their tester or a trial.
func (t *task) serves() bool { return t.spec.Flow.Role != "" }

// onOwnBranch reports whether the task's change has passed the queue, onto the run's branch.
func (t *task) onOwnBranch() bool { return t.Status == record.Kept && !t.serves() }

// helpers returns the tasks that serve t.
func (t *task) helpers() (helpers []*task) {
	for _, id := range (workflow.Contest{Candidates: make([]workflow.Entrant, t.spec.Flow.Candidates)}).Helpers(t.spec.ID) {
		if helper := t.run.byID(id); helper != nil {
			helpers = append(helpers, helper)
		}
	}
	return helpers
}

// doesWithout reports whether a need is over for t however it has ended, as a candidate's trial is.
func (t *task) doesWithout(name string) bool {
	if t.spec.Flow.Candidates == 0 {
		return false
	}
	need := t.run.byID(name)
	return need != nil && need.spec.Flow.Role == record.Trial && need.spec.Flow.Of == t.spec.ID && need.Status.Final()
}

// setAside ends a task that serves another, with its work on a branch and not in the queue.
func (e *Engine) setAside(t *task) bool {
	if t.serves() {
		t.Status = record.Pending // after a crash, it is not one that was cut short
		e.finish(t, record.Ending{Status: record.Kept})
	}
	return t.serves()
}

// endTrial takes the tests that a candidate passed, and reports whether the attempt was a trial that ran them all.
func (e *Engine) endTrial(t *task, result protocol.Result) bool {
	over := t.spec.Flow.Role == record.Trial && result.Outcome == protocol.Finished
	if over {
		t.Passed = result.Passed
		e.finish(t, record.Ending{Status: record.Done, Detail: result.LastWords})
	}
	return over
}

// choose gives a task the work of its best candidate, and reports whether it had yet to choose.
func (e *Engine) choose(t *task) bool {
	if t.spec.Flow.Candidates == 0 || t.spec.Given != nil {
		return false
	}
	if t.winner() != nil {
		e.dismissHelpers(t) // a corrected file may have added some, and replaced the spec
		e.takeAfterWinner(t)
		return false
	}
	r := t.run
	if slices.ContainsFunc(t.helpers(), func(helper *task) bool { return helper.Reason == record.ReasonBudget }) {
		e.finish(t, r.budgetEnding()) // so that `resume` gives all their chance
		return true
	}
	t.Standings = t.standings()
	if workflow.Rank(t.Standings) < 0 {
		e.endWithoutWinner(t)
		return true
	}
	e.dismissHelpers(t)
	e.takeAfterWinner(t)
	winner := t.winner()
	t.Attempt = max(t.Attempt, winner.Attempt) + 1 // feedback is named by attempt, and the winner's conversation holds its own
	t.Started, t.Underway, t.Result, t.Lessons = time.Now(), t.Attempt, winner.Result, slices.Clone(winner.Lessons)
	t.Work, t.Paths, t.Message = winner.Work, winner.Paths, winner.Message
	if slices.ContainsFunc(t.Standings, func(s record.Standing) bool { return s.Score > 0 }) {
		e.notify(r, fmt.Sprintf("%s is the best of %d, and goes to the queue", winner.spec.ID, len(t.Standings)))
	} else {
		e.notify(r, "no candidate passed any test, so the first goes to the queue: "+winner.spec.ID)
	}
	e.offer(t)
	return true
}

func (t *task) standings() []record.Standing {
	r := t.run
	tests := workflow.Read[workflow.Tests](r.byID(workflow.TesterID(t.spec.ID)).Result).Tests
	standings := make([]record.Standing, t.spec.Flow.Candidates)
	for i := range standings {
		candidate, trial := r.byID(workflow.CandidateID(t.spec.ID, i+1)), r.byID(workflow.TrialID(t.spec.ID, i+1))
		spec := candidate.spec
		s := record.Standing{ID: spec.ID, Type: spec.Type, Model: spec.Model, Runner: spec.Runner, Branch: candidate.Branch}
		switch {
		case !candidate.Status.Good():
			s.Out = strings.TrimSpace(fmt.Sprintf("%s %s", candidate.Status, candidate.Reason))
		case candidate.Work.IsZero(): // or those who do nothing would agree with one another
			s.Out = "changed nothing"
		case !trial.Status.Good():
			s.Out = strings.TrimSpace(fmt.Sprintf("its trial %s %s", trial.Status, trial.Reason))
		default:
			s.Passed = trial.Passed
			for _, test := range tests {
				if !slices.Contains(s.Passed, test.Name) {
					s.Failed = append(s.Failed, test.Name)
				}
			}
		}
		standings[i] = s
	}
	return standings
}

func (e *Engine) endWithoutWinner(t *task) {
	if slices.ContainsFunc(t.helpers(), func(helper *task) bool { return !helper.Status.Good() }) {
		e.finish(t, record.Ending{Status: record.Skipped, Detail: "none of its candidates made a change that could be tested"})
	} else {
		e.finish(t, record.Ending{Status: record.Done, Detail: "none of its candidates changed anything"})
	}
}

// dismissHelpers keeps those that ended badly from failing the run, and from being resumed.
func (e *Engine) dismissHelpers(t *task) {
	for _, helper := range t.helpers() {
		if !helper.Status.Good() {
			helper.Dismissed = true
			e.changed(helper)
		}
	}
}

func (t *task) winner() *task {
	if at := slices.IndexFunc(t.Standings, func(s record.Standing) bool { return s.Chosen }); at >= 0 {
		return t.run.byID(t.Standings[at].ID)
	}
	return nil
}

// outdated reports whether a helper that succeeded must work again before a resumed task chooses: it answered another
// question than spec asks, `gc` has discarded its work, or it tried work that is being done again.
func (t *task) outdated(spec record.Spec) bool {
	if !t.serves() {
		return false
	}
	r, flow := t.run, t.spec.Flow
	switch served := r.byID(flow.Of); {
	case served.Status.Final() || served.spec.Given != nil || served.winner() != nil:
		return false
	case flow.Role == record.Trial:
		return slices.ContainsFunc(t.spec.Needs, func(id string) bool { return !r.byID(id).Status.Final() })
	}
	return spec.Command != t.spec.Command || spec.Prompt != t.spec.Prompt || spec.Check != t.spec.Check || t.Status == record.Kept && t.Work.IsZero()
}

// takeAfterWinner makes the winner's agent the task's, for a change that comes back.
func (e *Engine) takeAfterWinner(t *task) {
	spec, won := t.spec, t.winner().spec
	spec.Type, spec.Model, spec.Runner = won.Type, won.Model, won.Runner
	e.setSpec(t, spec)
}

// contest is for the lease of a trial, or of a task that has chosen.
func (t *task) contest() (c protocol.Contest) {
	if winner := t.winner(); winner != nil {
		c.Winner = new(winner.ref().TaskRef)
	}
	if flow := t.spec.Flow; flow.Role == record.Trial {
		tester := t.run.byID(workflow.TesterID(flow.Of))
		c.Candidate, c.Tests, c.Document = t.run.byID(workflow.CandidateID(flow.Of, flow.Number)).Work, tester.Work, tester.Result
	}
	return c
}
