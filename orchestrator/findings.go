package orchestrator

import (
	"context"

	"coppice/orchestrator/internal/findings"
	"coppice/orchestrator/internal/record"
)

// Finding is a fault that one or more agents reported.
type Finding struct {
	File string `json:"file"`
	// Line is zero for the file as a whole.
	Line int `json:"line,omitempty"`
	// Severity is important, pre_existing or nit.
	Severity        string `json:"severity"`
	Summary         string `json:"summary"`
	ShortSummary    string `json:"short_summary,omitempty"`
	FailureScenario string `json:"failure_scenario"`
	Category        string `json:"category,omitempty"`
	// Verdict is CONFIRMED, PLAUSIBLE or empty.
	Verdict string `json:"verdict,omitempty"`
	// Outcome is fixed, skipped, no_change_needed or empty.
	Outcome string   `json:"outcome,omitempty"`
	Branch  string   `json:"branch,omitempty"`
	Agents  []string `json:"agents"`
	// Also holds the other agents' words for it.
	Also []string `json:"also,omitempty"`
}

// Blocks reports whether the finding is important, and has not been put to rest.
func (f Finding) Blocks() bool {
	return record.Finding{Severity: f.Severity, Outcome: f.Outcome}.Blocks()
}

// Place is the file, with the line if that is known.
func (f Finding) Place() string { return record.Finding{File: f.File, Line: f.Line}.Place() }

// Findings returns what a run's agents have reported, merged, the worst first.
func (c *Client) Findings(ctx context.Context, run string) ([]Finding, error) {
	h, err := c.findHistory(ctx, run)
	if err != nil {
		return nil, err
	}
	found := []Finding{}
	for _, f := range findings.Merge(findings.WithFixes(h)) {
		finding := Finding{
			File: f.File, Line: f.Line, Severity: f.Severity, Summary: f.Summary, ShortSummary: f.ShortSummary, FailureScenario: f.FailureScenario,
			Category: f.Category, Verdict: f.Verdict, Outcome: f.Outcome, Branch: f.Branch, Also: f.Also,
		}
		for _, task := range f.Tasks {
			finding.Agents = append(finding.Agents, h.Specs[task].ID)
		}
		found = append(found, finding)
	}
	return found, nil
}
