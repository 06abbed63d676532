package engine

import (
	"fmt"

	"coppice/agents"
	"coppice/orchestrator/internal/record"
)

// spend records a task's total usage, and halts the run's models at its budget.
func (e *Engine) spend(t *task, total *agents.Usage) {
	if total == nil || *total == t.Usage {
		return
	}
	r := t.run
	r.Usage.Add(agents.Usage{
		InputTokens: total.InputTokens - t.Usage.InputTokens, OutputTokens: total.OutputTokens - t.Usage.OutputTokens,
		CacheReadTokens:  total.CacheReadTokens - t.Usage.CacheReadTokens,
		CacheWriteTokens: total.CacheWriteTokens - t.Usage.CacheWriteTokens,
		CostUSD:          total.CostUSD - t.Usage.CostUSD, Unpriced: total.Unpriced,
	})
	if total.Unpriced && !t.Usage.Unpriced {
		e.notify(r, "a model has no known price, so the cost and the budget leave it out; bound the run with --max-turns or --timeout")
	}
	t.Usage = *total
	e.changed(t)
	if !r.overBudget() {
		return
	}
	var spenders []*task
	for other := range r.running {
		if other.hasModel() {
			spenders = append(spenders, other)
		}
	}
	e.halt(spenders, r.budgetEnding())
}

func (r *run) overBudget() bool {
	return r.config.BudgetUSD > 0 && r.Usage.CostUSD >= r.config.BudgetUSD
}

func (r *run) budgetEnding() record.Ending {
	return record.Failure(record.ReasonBudget,
		fmt.Sprintf("the run reached its budget of $%.2f; resume it with a higher --budget-usd", r.config.BudgetUSD))
}
