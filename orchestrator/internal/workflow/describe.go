package workflow

import (
	"fmt"
	"strings"

	"coppice/orchestrator/internal/record"
)

// Describe says in a few words what a task's part in a workflow is, or is "".
func Describe(flow record.Flow) string {
	var parts []string
	add := func(holds bool, text string) {
		if holds {
			parts = append(parts, text)
		}
	}
	add(flow.Candidates > 0, fmt.Sprintf("takes the best of %d candidates", flow.Candidates))
	add(flow.Role == record.Candidate, "is a candidate for "+flow.Of)
	add(flow.Role == record.Tester, "writes tests for the candidates of "+flow.Of)
	add(flow.Role == record.Trial, "runs the tests on "+CandidateID(flow.Of, flow.Number))
	add(flow.TasksFrom != "", "becomes the tasks that "+flow.TasksFrom+" lists")
	add(flow.Document == record.TasksDocument, "hands over a graph of tasks")
	add(flow.Document == record.CustomDocument, "hands over a document")
	add(flow.SendsBack != "", "sends failures back to "+flow.SendsBack)
	return strings.Join(parts, ", and ")
}
