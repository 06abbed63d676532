package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

const (
	maxPlanBytes  = 100_000
	whilePlanning = "You are in plan mode: nothing can write, and only read-only commands run. "
	howToPlan     = "Study the code, then give your plan to ExitPlanMode. You can change things once a person has approved it."
)

var (
	enterPlanSpec = tool.Spec{
		Name: "EnterPlanMode", Rare: true, Rejoin: true,
		Description: "Gives up writing until a person has approved your plan, which can take hours. Use it only when you were asked to plan first, or the work is hard to undo.",
	}
	exitPlanSpec = tool.Spec{
		Name: "ExitPlanMode", Rejoin: true,
		Description: "In plan mode, shows your plan to a person and waits. Approval ends plan mode. A denial comes with its reason.",
	}
)

func (a *actor) planning() bool { return a.parentPlans || a.past.Planning(a.Authority.Planning) }

// planNotice tells a model that it is in plan mode, if it is.
func (a *actor) planNotice() string {
	switch {
	case a.parentPlans:
		return whilePlanning + "Only the agent that started you can end that. Report what you find, and what should change."
	case a.planning():
		return whilePlanning + howToPlan
	}
	return ""
}

// enterPlanMode is refused while anything that the agent started could go on writing.
func (a *actor) enterPlanMode(ctx context.Context, call Call, _ struct{}) (tool.Output, error) {
	busy := a.shell.Background.Running()
	if a.Peers != nil {
		children, err := a.Peers.Writers(ctx)
		if err != nil {
			return tool.Output{}, err
		}
		busy = append(busy, children...)
	}
	if len(busy) > 0 && !call.Authority.Planning {
		return tool.Output{}, fmt.Errorf("you are not in plan mode yet, since these could go on writing: %s. "+
			"Wait for them with TaskOutput or end them with TaskStop, and call again", strings.Join(busy, ", "))
	}
	return tool.Output{Text: whilePlanning + howToPlan, Planning: new(true)}, nil
}

type planInput struct {
	Plan string `json:"plan" jsonschema:"The whole plan, in Markdown"`
}

func (a *actor) exitPlanMode(ctx context.Context, call Call, in planInput) (tool.Output, error) {
	switch {
	case !call.Authority.Planning:
		return tool.Output{}, errors.New("you are not in plan mode; go on with the work")
	case strings.TrimSpace(in.Plan) == "" || len(in.Plan) > maxPlanBytes:
		return tool.Output{}, fmt.Errorf("the plan must have between 1 and %d bytes", maxPlanBytes)
	}
	answer, err := a.ask(ctx, Question{Kind: planMode, Text: in.Plan, Call: call.ID})
	if err != nil {
		return tool.Output{}, err
	}
	decision := &Decision{Tool: exitPlanSpec.Name, Argument: chat.Clip(in.Plan, maxRecordedArgument), Decision: rule.Allow, By: answer.By}
	if !answer.Approved {
		decision.Decision = rule.Deny
		return tool.Output{Decision: decision}, fmt.Errorf("the plan was denied by %s, and you are still in plan mode: %s", answer.By, cmp.Or(answer.Text, "no reason was given"))
	}
	return tool.Output{Text: strings.TrimSpace("The plan is approved. Carry it out. " + answer.Text), Decision: decision, Planning: new(false)}, nil
}
