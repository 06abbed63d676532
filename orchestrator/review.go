package orchestrator

import (
	"fmt"
	"slices"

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
	_, err := s.findType(name)
	return err
}

// withReviewers returns specs and a stand-in for each type that will review them, since
// those need a key and a sandbox too.
func (d *draft) withReviewers(specs []record.Spec) ([]record.Spec, error) {
	var kinds []string
	for _, spec := range specs {
		kind := spec.Reviewer(d.config)
		if kind == "" || slices.Contains(kinds, kind) {
			continue
		}
		if err := d.checkReviewer(kind); err != nil {
			return nil, d.blame("review", err)
		}
		kinds, specs = append(kinds, kind), append(slices.Clip(specs), record.Spec{Prompt: "review", Type: kind})
	}
	return specs, nil
}
