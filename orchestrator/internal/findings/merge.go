// Package findings checks what agents report, and merges their reports.
package findings

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"coppice/orchestrator/internal/record"
)

// Merged is one fault, however many agents reported it.
type Merged struct {
	record.Finding
	Tasks []int
	// Also holds the other summaries that it was given.
	Also []string

	// lines holds the line that each later task gave.
	lines map[int]int
}

// severities are in order, the worst first.
var severities = []string{record.Important, record.PreExisting, record.Nit}

// Merge returns the distinct findings of reports, the worst first. An agent may
// revise its own finding; of several agents' the worst severity counts.
func Merge(reports []record.Report) []Merged {
	var all []Merged
	inFile := map[string][]int{}
	for _, report := range reports {
		for _, f := range report.Findings {
			at := slices.IndexFunc(inFile[f.File], func(i int) bool { return all[i].matches(report.Task, f) })
			if at < 0 && f.Outcome != "" {
				at = slices.IndexFunc(inFile[f.File], func(i int) bool { return all[i].movedTo(report.Task, f) })
			}
			if at < 0 {
				inFile[f.File] = append(inFile[f.File], len(all))
				all = append(all, Merged{Finding: f, Tasks: []int{report.Task}, lines: map[int]int{}})
			} else {
				all[inFile[f.File][at]].absorb(report.Task, f)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Merged) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(len(b.Tasks), len(a.Tasks)), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return all
}

// Of returns one task's findings, and whether it has reported at all.
func Of(reports []record.Report, task int) (found []record.Finding, reported bool) {
	var own []record.Report
	for _, report := range reports {
		if report.Task == task {
			own = append(own, report)
		}
	}
	for _, m := range Merge(own) {
		found = append(found, m.Finding)
	}
	return found, len(own) > 0
}

func (m Merged) rank() int {
	rank := slices.Index(severities, m.Severity)
	if m.Outcome == record.Fixed || m.Outcome == record.NoChangeNeeded {
		rank += len(severities)
	}
	return rank
}

// nearLines is how far apart two agents may place one fault.
const nearLines = 2

// matches takes an agent's word that two findings of its own differ. Another's
// is the same if it is about the same place, in much the same words.
func (m Merged) matches(task int, f record.Finding) bool {
	if m.Branch != f.Branch {
		return false
	}
	own := slices.Contains(m.Tasks, task)
	return slices.ContainsFunc(append([]string{m.Summary}, m.Also...), func(summary string) bool {
		if own {
			return summary == f.Summary && (f.Line == m.Line || f.Line == cmp.Or(m.lines[task], m.Line))
		}
		return max(m.Line-f.Line, f.Line-m.Line) <= nearLines && alike(summary, f.Summary)
	})
}

// movedTo reports whether f is the task's own open finding, on the line where a fix has left it.
func (m Merged) movedTo(task int, f record.Finding) bool {
	f.Line = m.Line
	return m.Outcome == "" && slices.Contains(m.Tasks, task) && m.matches(task, f)
}

func (m *Merged) absorb(task int, f record.Finding) {
	if slices.Equal(m.Tasks, []int{task}) {
		m.Finding = f
		return
	}
	if !slices.Contains(m.Tasks, task) {
		m.Tasks, m.lines[task] = append(m.Tasks, task), f.Line
	}
	if f.Summary != m.Summary && !slices.Contains(m.Also, f.Summary) {
		m.Also = append(m.Also, f.Summary)
	}
	m.Severity = severities[min(slices.Index(severities, m.Severity), slices.Index(severities, f.Severity))]
	if m.Verdict != confirmed {
		m.Verdict = cmp.Or(f.Verdict, m.Verdict)
	}
	m.Category, m.Outcome = cmp.Or(m.Category, f.Category), f.Outcome
}

// alike reports whether two sentences share at least half of the shorter one's words.
func alike(a, b string) bool {
	first, second := words(a), words(b)
	shared := 0
	for _, word := range first {
		if slices.Contains(second, word) {
			shared++
		}
	}
	return a == b || shared > 0 && 2*shared >= min(len(first), len(second))
}

var fillers = strings.Fields("a an and are as at be by for from if in is it its not of on or that the this to when with")

func words(text string) []string {
	all := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(word string) bool { return slices.Contains(fillers, word) })
}
