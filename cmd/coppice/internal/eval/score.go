package eval

import (
	"fmt"
	"io"
	"strings"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

// Score is how a model did. A task is passed if it landed, which its test must allow.
type Score struct {
	Model    string             `json:"model"`
	Passed   int                `json:"passed"`
	PassRate float64            `json:"pass_rate"`
	CostUSD  float64            `json:"cost_usd"`
	Usage    orchestrator.Usage `json:"usage"`
	Seconds  float64            `json:"seconds"`
	// Tasks leaves out the agents that the model started.
	Tasks []orchestrator.Task `json:"tasks"`

	cost string
}

// ScoreOf scores a run that has ended.
func ScoreOf(model string, run orchestrator.Run) Score {
	s := Score{Model: model, CostUSD: run.CostUSD, Usage: run.Usage, Seconds: run.Ended.Sub(run.Started).Seconds(), cost: display.Cost(run.Summary)}
	for _, task := range run.Tasks {
		if task.Parent != "" {
			continue
		}
		if s.Tasks = append(s.Tasks, task); task.Status == orchestrator.Landed {
			s.Passed++
		}
	}
	s.PassRate = float64(s.Passed) / float64(max(1, len(s.Tasks)))
	return s
}

// Print writes a row for each task, and the totals.
func Print(w io.Writer, s Score) {
	table := display.NewTable(w, "TASK", "STATUS", "ATTEMPTS", "WHY")
	for _, task := range s.Tasks {
		why, _, _ := strings.Cut(task.Detail, "\n")
		table.Row(task.ID, string(task.Status), fmt.Sprint(task.Attempts), why)
	}
	table.Flush("")
	fmt.Fprintf(w, "\n%s: %d of %d passed (%.0f%%), %s, %.0f s\n", display.Text(s.Model), s.Passed, len(s.Tasks), 100*s.PassRate, s.cost, s.Seconds)
}
