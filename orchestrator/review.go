package orchestrator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"coppice/configs"
	"coppice/orchestrator/internal/record"
)

// checkReviewer checks a value of `review`.
func (s setting) checkReviewer(name string) error {
	switch name {
	case "", record.NoReview:
		return nil
	case "true", "false":
		return fmt.Errorf("want an agent type or %s, not %s; `run --review` holds changes for a person", record.NoReview, name)
	}
	kind, err := s.findType(name)
	if err != nil {
		return err
	}
	// A verdict is a call of ReportFindings.
	if r, _ := s.findRunner("", name); r != nil && !r.HasTools() { // checkRunners reports an unknown one
		return fmt.Errorf("the reviewer %s could give no verdict, since its runner %s has none of Coppice's tools; "+
			"put {{mcp}} in that runner's command, or give the type another `runner`", name, r.Name)
	}
	if !slices.Contains(s.kit.ToolNames(kind), "ReportFindings") {
		return fmt.Errorf("the reviewer %s could give no verdict, since a rule or its disallowedTools denies ReportFindings", name)
	}
	return nil
}

// withReviewers returns specs and a stand-in for each type that will review them, since
// those need a key and a sandbox too.
func (d *draft) withReviewers(specs []record.Spec) ([]record.Spec, error) {
	var kinds []string
	checkedRuns := false
	for _, spec := range specs {
		kind := spec.Reviewer(d.config)
		if kind == "" {
			continue
		}
		if spec.Review == "" && !checkedRuns {
			checkedRuns = true
			if err := cmp.Or(d.checkReviewer(kind), d.checkWhoChose(kind)); err != nil {
				return nil, d.blame("review", err)
			}
		}
		if slices.Contains(kinds, kind) {
			continue
		}
		if err := d.checkReviewer(kind); err != nil {
			return nil, badInput(err)
		}
		kinds, specs = append(kinds, kind), append(slices.Clip(specs), record.Spec{Prompt: "review", Type: kind})
	}
	return specs, nil
}

// checkWhoChose keeps the repository's `review`, which needs no trust, from starting an unconfined
// runner of the user's. One that the repository names itself has been trusted.
func (s setting) checkWhoChose(reviewer string) error {
	inRepository := func(key string) bool { return strings.HasPrefix(s.origins.Of(key), configs.FileName+":") }
	kind, _ := s.findType(reviewer)    // checkReviewer reports it
	r, _ := s.findRunner("", reviewer) // and checkRunners this
	if r == nil || !r.Unconfined() || !inRepository("review") || kind.Runner == "" && inRepository("runner") || kind.Runner != "" && kind.InRepository {
		return nil
	}
	return fmt.Errorf("the reviewer %s would work on your runner %s, outside the sandbox, which the repository cannot choose; to accept that, add `--reviewer %[1]s`",
		reviewer, r.Name)
}
