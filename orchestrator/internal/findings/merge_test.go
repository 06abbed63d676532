package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"coppice/orchestrator/internal/record"
)

func TestMerge(t *testing.T) {
	t.Parallel()
	by := func(task, line int, summary, severity, outcome string) record.Report {
		return record.Report{Task: task, Findings: []record.Finding{{File: "a.go", Line: line, Summary: summary, Severity: severity, Outcome: outcome}}}
	}
	const zero, important, nit = "The divisor may be zero", record.Important, record.Nit
	for name, c := range map[string]struct {
		reports []record.Report
		want    []string
	}{
		"other words nearby":       {[]record.Report{by(1, 7, zero, nit, ""), by(2, 9, "Zero divisor!", important, "")}, []string{"7 important [1 2]"}},
		"the same words elsewhere": {[]record.Report{by(1, 7, zero, nit, ""), by(2, 70, zero, important, "")}, []string{"70 important [2]", "7 nit [1]"}},
		"another fault there":      {[]record.Report{by(1, 7, zero, nit, ""), by(2, 7, "The name is too short", nit, "")}, []string{"7 nit [1]", "7 nit [2]"}},
		"one agent's twins":        {[]record.Report{by(1, 7, zero, nit, ""), by(1, 8, zero, nit, "")}, []string{"7 nit [1]", "8 nit [1]"}},
		"revised by its agent":     {[]record.Report{by(1, 7, zero, important, ""), by(1, 7, zero, nit, "")}, []string{"7 nit [1]"}},
		"not lessened by another":  {[]record.Report{by(1, 7, zero, important, ""), by(2, 7, zero, nit, "")}, []string{"7 important [1 2]"}},
		"fixed, and so moved":      {[]record.Report{by(1, 7, zero, important, ""), by(1, 30, zero, important, "fixed")}, []string{"30 important fixed [1]"}},
		"found again":              {[]record.Report{by(1, 7, zero, important, "fixed"), by(2, 7, zero, important, "")}, []string{"7 important [1 2]"}},
		"revised after a merge": {
			[]record.Report{by(1, 7, zero, nit, ""), by(2, 8, zero, nit, ""), by(2, 8, zero, important, "")}, []string{"7 important [1 2]"},
		},
		"one of twins fixed": {
			[]record.Report{by(1, 7, zero, important, ""), by(1, 70, zero, important, ""), by(1, 70, zero, important, "fixed")},
			[]string{"7 important [1]", "70 important fixed [1]"},
		},
	} {
		var got []string
		for _, m := range Merge(c.reports) {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(m.Line, m.Severity, m.Outcome, m.Tasks)), " "))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestClean(t *testing.T) {
	t.Parallel()
	sound := record.Finding{File: "/slot/src/a.go", Summary: "s", FailureScenario: "f"}
	if got, err := Clean([]record.Finding{sound}, "/slot"); err != nil || got[0].File != "src/a.go" || !got[0].Blocks() {
		t.Errorf("got %+v, %v", got, err)
	}
	for want, spoil := range map[string]func(*record.Finding){
		"root":     func(f *record.Finding) { f.File = "/slot/../a.go" },
		"summary":  func(f *record.Finding) { f.Summary = " " },
		"8 KiB":    func(f *record.Finding) { f.FailureScenario = strings.Repeat("x", maxBytes) },
		"from 1":   func(f *record.Finding) { f.Line = -1 },
		"verdict":  func(f *record.Finding) { f.Verdict = "sure" },
		"outcome":  func(f *record.Finding) { f.Outcome = "ignored" },
		"severity": func(f *record.Finding) { f.Severity = "high" },
	} {
		spoilt := sound
		spoil(&spoilt)
		if _, err := Clean([]record.Finding{sound, spoilt}, "/slot"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Clean(slices.Repeat([]record.Finding{sound}, maxPerReport+1), "/slot"); err == nil {
		t.Error("too many were taken")
	}
}
