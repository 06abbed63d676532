package toolbox

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

type findingsInput struct {
	Findings []record.Finding `json:"findings" jsonschema:"At most 32, the worst first. Empty if all is well."`
	Level    string           `json:"level,omitempty" jsonschema:"Has no effect."`
}

func (c Caller) reportFindings() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "ReportFindings", Rare: true, Rejoin: true,
		Description: "Records the faults that a review found. The user sees them merged with other agents'. " +
			"Calls add up; to revise a finding, report it again with the same file, line and summary.",
	}, func(ctx context.Context, call agents.Call, in findingsInput) (string, error) {
		_, err := ask(ctx, c, protocol.ReportFindings, protocol.FindingsRequest{Attempt: *c.Attempt, Call: call.ID, Findings: in.Findings})
		return fmt.Sprintf("Recorded %d finding(s). Your last message need not repeat them.", len(in.Findings)), err
	})
}

type endInput struct {
	Reason string `json:"reason" jsonschema:"Why, for the user."`
}

func (c Caller) endConversation() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "EndConversation", Rare: true,
		Description: "Gives up a task that cannot or should not be done. It fails at once, and its work is kept on a branch and does not land. " +
			"To finish as usual, reply without a tool call.",
	}, func(ctx context.Context, _ agents.Call, in endInput) (string, error) {
		reason := strings.TrimSpace(in.Reason)
		if reason == "" {
			return "", errors.New("reason is empty; say why you are giving up")
		}
		if _, err := ask(ctx, c, protocol.GiveUp, protocol.TextRequest{Attempt: *c.Attempt, Text: fmt.Sprintf("%.4000s", reason)}); err != nil {
			return "", err
		}
		<-ctx.Done() // no call after this one is to run
		return "", context.Cause(ctx)
	})
}
