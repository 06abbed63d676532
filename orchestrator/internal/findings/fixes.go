package findings

import (
	"slices"

	"coppice/orchestrator/internal/record"
)

// WithFixes returns a run's reports. What sent a change back counts as fixed once a later review has passed that change.
func WithFixes(h record.History) []record.Report {
	lastPassed := map[int]int{} // reviewers by author
	for task, spec := range h.Specs {
		if spec.Judges == nil || !h.States[task].Status.Good() {
			continue
		}
		if found, _ := Of(h.Reports, task); !slices.ContainsFunc(found, record.Finding.Blocks) {
			lastPassed[authorOf(h, task)] = task
		}
	}
	reports := slices.Clone(h.Reports)
	for i, report := range reports {
		if h.Specs[report.Task].Judges == nil || lastPassed[authorOf(h, report.Task)] <= report.Task {
			continue
		}
		reports[i].Findings = slices.Clone(report.Findings)
		for j, f := range report.Findings {
			if f.Blocks() {
				reports[i].Findings[j].Outcome = record.Fixed
			}
		}
	}
	return reports
}

// authorOf sees through a task that only lands its parent's work.
func authorOf(h record.History, reviewer int) int {
	task := h.Specs[reviewer].Spawn.Parent
	if spec := h.Specs[task]; spec.Given != nil && spec.Spawn != nil {
		return spec.Spawn.Parent
	}
	return task
}
