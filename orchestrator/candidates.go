package orchestrator

import (
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/taskfile"
)

// Candidate is one of the attempts among which a task has chosen.
type Candidate struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Model  string `json:"model,omitempty"`
	Runner string `json:"runner,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Out says why it was not ranked.
	Out string `json:"out,omitempty"`
	// Passed and Failed name tests.
	Passed []string `json:"passed"`
	Failed []string `json:"failed"`
	// Group numbers those that passed the same tests, from 1 for the best. Its Score is its size times those tests.
	Group  int  `json:"group,omitempty"`
	Score  int  `json:"score"`
	Chosen bool `json:"chosen"`
}

// withFlows gives the spec of each task its part in a workflow, and adds the tasks that serve it.
func withFlows(specs []record.Spec, tasks []taskfile.Task) []record.Spec {
	all := make([]record.Spec, 0, len(specs))
	for i, spec := range specs {
		spec.Flow = tasks[i].Flow
		all = append(all, tasks[i].Contest.Expand(spec)...)
	}
	return all
}

func candidatesOf(standings []record.Standing) (candidates []Candidate) {
	for _, s := range standings {
		s.Passed, s.Failed = append([]string{}, s.Passed...), append([]string{}, s.Failed...)
		candidates = append(candidates, Candidate(s))
	}
	return candidates
}
