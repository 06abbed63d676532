package orchestrator

import (
	"context"
	"slices"
	"time"

	"coppice/agents"
	"coppice/internal/sandbox"
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// Permissions is what would be in force for a run started now.
type Permissions struct {
	Mode    string   `json:"mode"`
	Sandbox bool     `json:"sandbox"`
	Trusted bool     `json:"trusted"`
	Tools   []string `json:"tools"`
	Rules   []Rule   `json:"rules"`
}

// Rule is a permission rule.
type Rule struct {
	// Decision is allow, ask or deny.
	Decision string `json:"decision"`
	Rule     string `json:"rule"`
	Source   string `json:"source"`
}

// Permissions lists the tools and the rules in force.
func (c *Client) Permissions(ctx context.Context) (Permissions, error) {
	s, err := c.loadKit()
	if err != nil {
		return Permissions{}, err
	}
	p := Permissions{Mode: s.config.PermissionMode, Sandbox: c.confined(ctx, s), Trusted: s.standing.Trusted(), Tools: s.kit.ToolNames(agents.Type{}), Rules: []Rule{}}
	for _, rule := range s.kit.Rules() {
		p.Rules = append(p.Rules, Rule{Decision: rule.Decision, Rule: rule.Text, Source: rule.Source})
	}
	return p, nil
}

func (c *Client) confined(ctx context.Context, s setting) bool {
	return s.config.PermissionMode != "bypassPermissions" && sandbox.Available(ctx, c.procs, c.options.Env) == nil
}

// Verdict is what would become of a call. Its Rule is "" when the mode decides.
type Verdict struct {
	Rule
	Why string `json:"why"`
	// Suggest is a rule that would allow the call.
	Suggest string `json:"suggest,omitempty"`
}

// CheckPermission judges one call: a tool, and its command, path or other argument.
func (c *Client) CheckPermission(ctx context.Context, tool, argument string) (Verdict, error) {
	s, err := c.loadKit()
	if err != nil {
		return Verdict{}, err
	}
	v, err := s.kit.Check(agents.NewAuthority(s.config.PermissionMode, false), c.confined(ctx, s), tool, argument)
	return Verdict{Rule: Rule{Decision: v.Decision, Rule: v.Rule, Source: v.Source}, Why: v.Why, Suggest: v.Suggest}, badInput(err)
}

// Decision is the record of a call, or a change, being allowed or denied.
type Decision struct {
	Time     time.Time `json:"time"`
	Agent    string    `json:"agent"`
	Tool     string    `json:"tool"`
	Argument string    `json:"argument"`
	Rule
	// By names the person, hook or mode that decided, where no rule did.
	By string `json:"by"`
}

// Decisions lists those of a run, oldest first.
func (c *Client) Decisions(ctx context.Context, run string) ([]Decision, error) {
	history, err := c.findHistory(ctx, run)
	if err != nil {
		return nil, err
	}
	decisions := reviewsIn(history)
	for task, spec := range history.Specs {
		var batches [][]agents.Entry
		if err := c.withBus(ctx, func(bus *messaging.Bus) (err error) {
			if spec.ByModel() {
				batches, _, err = record.Transcripts.Read(ctx, bus, record.TaskRef{Run: history.Run.ID, Task: task}.Key(), 0)
			}
			return err
		}); err != nil {
			return nil, err
		}
		for _, entry := range slices.Concat(batches...) {
			if d := entry.Decision; d != nil {
				decisions = append(decisions, Decision{
					Time: entry.Time, Agent: spec.ID, Tool: d.Tool, Argument: d.Argument, By: d.By,
					Rule: Rule{Decision: d.Decision, Rule: d.Rule, Source: d.Source},
				})
			}
		}
	}
	slices.SortStableFunc(decisions, func(a, b Decision) int { return a.Time.Compare(b.Time) })
	return decisions, nil
}

func reviewsIn(h record.History) []Decision {
	decisions := []Decision{}
	for _, ask := range h.Asks {
		if ask.Kind != record.AskReview || ask.Answer == nil {
			continue
		}
		d := Decision{Time: ask.Answer.Time, Agent: h.Specs[ask.Askers[0].Task].ID, Tool: ask.Kind, Argument: ask.Text, By: ask.Answer.By}
		if d.Decision = "deny"; ask.Answer.Approved {
			d.Decision = "allow"
		}
		decisions = append(decisions, d)
	}
	return decisions
}
