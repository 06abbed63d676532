package orchestrator

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"

	"coppice/orchestrator/internal/record"
)

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string      `json:"$schema"`
		Version string      `json:"version"`
		Runs    [1]sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		Rule       string           `json:"ruleId"`
		Level      string           `json:"level"`
		Message    sarifText        `json:"message"`
		Locations  [1]sarifLocation `json:"locations"`
		Properties Finding          `json:"properties"`
	}
	sarifLocation struct {
		Physical struct {
			File struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				Line int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

var sarifLevels = map[string]string{record.Important: "error", record.PreExisting: "warning", record.Nit: "note"}

// WriteSARIF writes findings as SARIF 2.1.0, with a rule for each category. It leaves
// out those that are fixed or need no change, since that is how an alert is closed.
func WriteSARIF(w io.Writer, found []Finding) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "Coppice", Version(), []sarifRule{}
	for _, f := range found {
		if f.Outcome == record.Fixed || f.Outcome == record.NoChangeNeeded {
			continue
		}
		category := cmp.Or(f.Category, "general")
		rule := sarifRule{ID: record.Slug(category), Description: sarifText{"Review findings: " + category}}
		if !slices.ContainsFunc(driver.Rules, func(known sarifRule) bool { return known.ID == rule.ID }) {
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{Rule: rule.ID, Level: sarifLevels[f.Severity], Message: sarifText{f.Summary + "\n\n" + f.FailureScenario}, Properties: f}
		at := &result.Locations[0].Physical
		at.File.URI, at.Region.Line = (&url.URL{Path: f.File}).String(), max(f.Line, 1)
		run.Results = append(run.Results, result)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: [1]sarifRun{run}})
}
