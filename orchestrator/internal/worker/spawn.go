package worker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

// SpawnInput is the Agent tool's, for agents and sessions.
type SpawnInput struct {
	Description  string `json:"description" jsonschema:"The work in a few words, in the imperative. It becomes the commit's subject."`
	Prompt       string `json:"prompt" jsonschema:"The whole brief. The agent sees nothing of your conversation."`
	SubagentType string `json:"subagent_type,omitempty" jsonschema:"The agent's type. Default: general-purpose."`
	Model        string `json:"model,omitempty" jsonschema:"sonnet, opus, haiku or fable. Default: the type's, else inherited."`
	Name         string `json:"name,omitempty" jsonschema:"A short name for the agent. Default: made from the description."`
	Background   bool   `json:"run_in_background,omitempty" jsonschema:"Return at once, and be told by mail when the agent has ended."`
}

// Spec returns the task that the input asks of a type.
func (in SpawnInput) Spec(kind agents.Type) (record.Spec, error) {
	if strings.TrimSpace(in.Prompt) == "" {
		return record.Spec{}, errors.New("prompt is empty; give the agent its whole brief")
	}
	return record.Spec{
		ID: record.Slug(cmp.Or(in.Name, in.Description)), Type: kind.Name, Prompt: in.Prompt, Model: cmp.Or(in.Model, kind.Model),
		Subject: record.Subject(cmp.Or(strings.TrimSpace(in.Description), in.Prompt)),
	}, nil
}

func (a *attempt) agentTool() agents.Tool {
	description := "Starts an agent in a worktree of its own and waits for it. Returns its last message and how its change fared. " +
		"Calls in one turn run side by side. A writing agent starts from the target's tip and does not see your edits; " +
		"a read-only one sees your worktree as it is now.\n\nTypes:\n"
	return agents.NewTool(agents.ToolSpec{
		Name: "Agent", Description: description + a.kit.DescribeTypes(), Argument: "subagent_type", Concurrent: true, Rejoin: true,
	}, a.spawn)
}

func (a *attempt) depth() int {
	if a.Spec.Spawn == nil {
		return 0
	}
	return a.Spec.Spawn.Depth
}

func (a *attempt) spawn(ctx context.Context, call agents.Call, in SpawnInput) (string, error) {
	if a.depth() >= a.Config.MaxDepth {
		return "", fmt.Errorf("agents may nest only %d deep in this run; do this work yourself", a.Config.MaxDepth)
	}
	kind, err := a.kit.FindType(cmp.Or(in.SubagentType, DefaultType))
	if err != nil {
		return "", err
	}
	spec, err := in.Spec(kind)
	if err != nil {
		return "", err
	}
	spec.Spawn = &record.Spawn{Call: call.ID, Depth: a.depth() + 1, Authority: call.Authority}
	if err := a.childModel(&spec, kind); err != nil {
		return "", err
	}
	if kind.ReadOnly || a.kind.ReadOnly || call.Authority.Planning || a.reports() {
		if spec.Spawn.Snapshot, err = a.snapshot(ctx, call); err != nil {
			return "", err
		}
	}
	if in.Background || kind.Background {
		return a.spawnInBackground(ctx, call, spec)
	}
	child, err := protocol.Spawn.Call(ctx, a.Bus, protocol.SpawnRequest{Parent: a.ref, Spec: spec})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s\n\n[Agent %s: %s]", cmp.Or(child.State.Result, "(It left no message.)"), child.ID, a.fate(ctx, child.State)), nil
}

func (a *attempt) spawnInBackground(ctx context.Context, call agents.Call, spec record.Spec) (string, error) {
	ids, err := protocol.AddChildren.Call(ctx, a.Bus, protocol.ChildrenRequest{Parent: a.ref, Call: call.ID, Authority: call.Authority, Specs: []record.Spec{spec}})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Agent %s works in the background. Its report will come as mail, so do not poll. "+
		"With nothing else to do, reply without a tool call: you sleep until then.", ids[0]), nil
}

func (a *attempt) snapshot(ctx context.Context, call agents.Call) (string, error) {
	a.slotUse.Lock()
	defer a.slotUse.Unlock()
	work, err := a.slot.Snapshot(ctx, a.handedPin(call))
	if err == nil {
		err = a.hand(ctx, work)
	}
	return cmp.Or(work.Commit, a.slot.Base()), err
}

// fate says how a child's change fared.
func (a *attempt) fate(ctx context.Context, child record.State) string {
	switch child.Status {
	case record.Landed, record.Kept:
		return child.Fate() + " " + a.follow(ctx)
	case record.Done:
		return child.Fate()
	}
	return strings.TrimSpace(child.Fate() + "\n" + child.Detail)
}

// follow moves a clean worktree to the tip, and says what became of it.
func (a *attempt) follow(ctx context.Context) string {
	a.slotUse.Lock()
	defer a.slotUse.Unlock()
	tip, err := a.tip(ctx)
	moved := tip == a.slot.Base()
	if err == nil && !moved {
		moved, err = a.slot.MoveIfClean(ctx, tip)
	}
	switch {
	case err != nil:
		return "Your worktree could not be moved to the new tip: " + err.Error()
	case moved:
		return "Your worktree now includes it."
	default:
		return "Your worktree has edits of your own, so it does not include that change; the two are merged when you finish."
	}
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}
