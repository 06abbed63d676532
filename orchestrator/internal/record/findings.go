package record

import (
	"cmp"
	"fmt"
	"strings"

	"coppice/configs"
)

// The severities of a finding.
const (
	Important   = "important"
	PreExisting = "pre_existing"
	Nit         = "nit"
)

// The outcomes of a finding.
const (
	Fixed          = "fixed"
	LeftAsItIs     = "skipped"
	NoChangeNeeded = "no_change_needed"
)

// Finding is a fault that an agent saw. It is also the input of ReportFindings.
type Finding struct {
	File            string `json:"file" jsonschema:"The path from the repository's root."`
	Line            int    `json:"line,omitempty" jsonschema:"Counted from 1."`
	Summary         string `json:"summary" jsonschema:"The fault, in a sentence."`
	ShortSummary    string `json:"short_summary,omitempty" jsonschema:"The same in at most 60 characters."`
	FailureScenario string `json:"failure_scenario" jsonschema:"The input or state that shows it, and what then goes wrong."`
	Category        string `json:"category,omitempty" jsonschema:"A word such as correctness, security or tests."`
	Severity        string `json:"severity,omitempty" jsonschema:"important (the default), pre_existing or nit."`
	Verdict         string `json:"verdict,omitempty" jsonschema:"CONFIRMED if you have checked it, else PLAUSIBLE."`
	Outcome         string `json:"outcome,omitempty" jsonschema:"For one that was reported before: fixed, skipped or no_change_needed."`
	Branch          string `json:"branch,omitempty" jsonschema:"The branch that has it, if not yours."`
}

// Blocks reports whether the finding is important, and has not been put to rest.
func (f Finding) Blocks() bool {
	return f.Severity == Important && f.Outcome != Fixed && f.Outcome != NoChangeNeeded
}

// Place is the file, with the line if that is known.
func (f Finding) Place() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

// Report is one call of ReportFindings. One with no findings says that all is well.
type Report struct {
	Task     int       `json:"task"`
	Call     string    `json:"call"`
	Findings []Finding `json:"findings"`
}

// ListFindings writes findings for a model or a person to read.
func ListFindings(findings []Finding) string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = fmt.Sprintf("- %s (%s): %s\n  %s", f.Place(), strings.TrimSpace(f.Severity+" "+f.Outcome), f.Summary, f.FailureScenario)
	}
	return strings.Join(lines, "\n")
}

// NoReview is the Spec.Review of a task that its run's reviewer is to pass over.
const NoReview = "none"

// Reviewer returns the type of agent that judges the task's change, or "". A
// change that a person asked to land has none.
func (s Spec) Reviewer(config configs.Config) string {
	kind := cmp.Or(s.Review, config.Review)
	if kind == NoReview || s.Judges != nil || s.Given != nil && len(s.Given.Paths) == 0 {
		return ""
	}
	return kind
}
