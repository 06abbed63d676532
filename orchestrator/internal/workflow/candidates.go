// Package workflow holds the rules of candidates and hand-overs: which ordinary
// tasks they become, which documents are valid, and who wins. It keeps no state.
package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/record"
)

const (
	// MaxCandidates bounds those of one task.
	MaxCandidates = 20

	defaultTestTimeout = 5 * time.Minute
)

// Entrant says who works. What it leaves empty is the task's.
type Entrant struct{ Type, Model, Runner string }

func (e Entrant) apply(spec record.Spec) record.Spec {
	if e.Runner != "" && e.Runner != spec.Runner {
		spec.Model = "" // one runner's model means nothing to another
	}
	spec.Type, spec.Model, spec.Runner = cmp.Or(e.Type, spec.Type), cmp.Or(e.Model, spec.Model), cmp.Or(e.Runner, spec.Runner)
	return spec
}

// Contest is what a task file says of a task's candidates. It has none when it is zero.
type Contest struct {
	Candidates []Entrant
	Tester     Entrant
	// Advice is the user's, for the tester.
	Advice      string
	TestTimeout time.Duration
}

// Size counts the tasks that Expand makes of one.
func (c Contest) Size() int {
	if len(c.Candidates) == 0 {
		return 1
	}
	return 2*len(c.Candidates) + 2
}

// CandidateID names the nth candidate for a task.
func CandidateID(task string, n int) string { return fmt.Sprintf("%s/candidate-%d", task, n) }

// TrialID names the task that runs the tests on the nth candidate.
func TrialID(task string, n int) string { return fmt.Sprintf("%s/trial-%d", task, n) }

// TesterID names the task that writes the tests.
func TesterID(task string) string { return task + "/tests" }

// Helpers returns the ids of the tasks that Expand adds to one.
func (c Contest) Helpers(task string) (ids []string) {
	for i := range c.Candidates {
		ids = append(ids, CandidateID(task, i+1), TrialID(task, i+1))
	}
	if len(ids) > 0 {
		ids = append(ids, TesterID(task))
	}
	return ids
}

// Expand returns a task, and after it those that serve it.
func (c Contest) Expand(task record.Spec) []record.Spec {
	if len(c.Candidates) == 0 {
		return []record.Spec{task}
	}
	tester := c.tester(task)
	var candidates, trials []record.Spec
	chooser := c.Candidates[0].apply(task) // until there is a winner; no other model needs a key
	chooser.Flow.Candidates, chooser.Needs = len(c.Candidates), append(slices.Clone(task.Needs), tester.ID)
	for i, entrant := range c.Candidates {
		n := i + 1
		candidate := entrant.apply(task)
		candidate.ID, candidate.Group = CandidateID(task.ID, n), ""
		candidate.Flow.Role, candidate.Flow.Of, candidate.Flow.Number = record.Candidate, task.ID, n
		trial := record.Spec{
			ID: TrialID(task.ID, n), Needs: []string{candidate.ID, tester.ID}, Item: task.Item, Paths: task.Paths, Labels: task.Labels,
			Subject: record.Subject("Test " + candidate.ID),
			Flow:    record.Flow{Role: record.Trial, Of: task.ID, Number: n, TestTimeout: cmp.Or(c.TestTimeout, defaultTestTimeout)},
		}
		candidates, trials, chooser.Needs = append(candidates, candidate), append(trials, trial), append(chooser.Needs, trial.ID)
	}
	return slices.Concat([]record.Spec{chooser, tester}, candidates, trials)
}

const testersBrief = `Write tests for the work that is described below. Do not do that work: other agents are doing it, each alone, and your tests ` +
	`will choose among their solutions. You will never see those, and your tests do not land.

Test what the description promises, through the names and interfaces that it or the existing code fixes, so that any correct solution passes ` +
	`and a wrong one fails. Cover the edge cases that a hasty solution would miss. Keep the tests small and apart from one another, since each counts once.`

func (c Contest) tester(task record.Spec) record.Spec {
	if c.Tester == (Entrant{}) && task.Model == "" && task.Runner == "" {
		c.Tester = Entrant{Model: c.Candidates[0].Model, Runner: c.Candidates[0].Runner}
	}
	prompt := strings.TrimSpace(testersBrief+"\n\n"+c.Advice) + "\n\nThe work:\n\n" + task.Prompt
	return c.Tester.apply(record.Spec{
		ID: TesterID(task.ID), Needs: task.Needs, Item: task.Item, Paths: task.Paths, Labels: task.Labels, Timeout: task.Timeout,
		Prompt: prompt, Type: "general-purpose", Model: task.Model, Runner: task.Runner, Subject: record.Subject("Add tests for " + task.ID),
		Flow: record.Flow{Role: record.Tester, Of: task.ID, Document: record.TestsDocument},
	})
}

// Rank groups the candidates that passed the same tests, scores each group by its
// size times those tests, and chooses the first of the best. Of groups with one
// score, the one that passed more is the better. It returns the chosen, or -1.
func Rank(standings []record.Standing) int {
	var groups [][]int
	for i, s := range standings {
		if s.Out != "" {
			continue
		}
		if at := slices.IndexFunc(groups, func(group []int) bool { return slices.Equal(standings[group[0]].Passed, s.Passed) }); at >= 0 {
			groups[at] = append(groups[at], i)
		} else {
			groups = append(groups, []int{i})
		}
	}
	if len(groups) == 0 {
		return -1
	}
	passed := func(group []int) int { return len(standings[group[0]].Passed) }
	score := func(group []int) int { return len(group) * passed(group) }
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Or(score(b)-score(a), passed(b)-passed(a)) })
	for place, group := range groups {
		for _, i := range group {
			standings[i].Group, standings[i].Score = place+1, score(group)
		}
	}
	standings[groups[0][0]].Chosen = true
	return groups[0][0]
}
