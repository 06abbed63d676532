package orchestrator

import (
	"context"

	"coppice/orchestrator/internal/workflow"
)

// PlannedTask is a task as a run would get it.
type PlannedTask struct {
	ID      string   `json:"id"`
	Needs   []string `json:"needs,omitempty"`
	Run     string   `json:"run,omitempty"`
	Prompt  string   `json:"prompt,omitempty"`
	Agent   string   `json:"agent,omitempty"`
	Model   string   `json:"model,omitempty"`
	Runner  string   `json:"runner,omitempty"`
	Item    string   `json:"item,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	Labels  []string `json:"labels,omitempty"`
	Check   string   `json:"check,omitempty"`
	Message string   `json:"message,omitempty"`
	Timeout string   `json:"timeout,omitempty"`
	// Workflow says what the task does beside a command or a prompt.
	Workflow string `json:"workflow,omitempty"`
	Review   string `json:"review,omitempty"`
}

// DryRun returns the tasks that Start would make, and starts nothing.
func (c *Client) DryRun(ctx context.Context, request Request) ([]PlannedTask, error) {
	d, err := c.draftOf(ctx, request)
	if err != nil {
		return nil, err
	}
	planned := make([]PlannedTask, len(d.specs))
	for i, s := range d.specs {
		planned[i] = PlannedTask{
			ID: s.ID, Needs: s.Needs, Run: s.Command, Prompt: s.Prompt, Agent: s.Type,
			Model: s.Model, Runner: s.Runner, Item: s.Item, Paths: s.Paths, Labels: s.Labels, Check: s.Check, Message: s.Message, Review: s.Reviewer(d.config),
		}
		if planned[i].Workflow = workflow.Describe(s.Flow); s.Timeout > 0 {
			planned[i].Timeout = s.Timeout.String()
		}
	}
	return planned, nil
}
