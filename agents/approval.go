package agents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

const maxShownField = 8000

// ask puts a question to a person, where the mode and the run let one be asked.
func (a *actor) ask(ctx context.Context, q Question) (Answer, error) {
	if a.Ask == nil || a.Authority.Mode == permission.DontAsk {
		return Answer{By: "mode " + a.Authority.Mode, Text: "Nobody can be asked in this run."}, nil
	}
	answer, err := a.Ask(ctx, q)
	if err != nil {
		return Answer{}, tool.Abort{Err: fmt.Errorf("ask a person: %w", err)}
	}
	return answer, nil
}

// seekApproval stores the wait and its end, so that after a crash a call that never ran asks again.
func (a *actor) seekApproval(ctx context.Context, t *trial) error {
	if t.policy.Confined && t.Request.LeavesSandbox() && strings.TrimSpace(t.justification()) == "" {
		t.settle(rule.Deny, "the sandbox", "to run a command outside it, give a justification for the person who must approve")
		return nil
	}
	if err := a.past.Append(ctx, Entry{Kind: chat.KindAsked, ID: t.Block.ID}); err != nil {
		return tool.Abort{Err: err}
	}
	answer, err := a.ask(ctx, Question{Kind: "approval", Text: t.question(), Rule: t.verdict.Suggest, Call: t.Block.ID})
	if err != nil {
		return err
	}
	if answer.Approved {
		t.settle(rule.Allow, answer.By, "")
	} else {
		t.settle(rule.Deny, answer.By, fmt.Sprintf("it needed approval, as %s. %s", t.cause(), cmp.Or(answer.Text, "No reason was given.")))
	}
	return a.recordDecision(ctx, t)
}

func (a *actor) recordDecision(ctx context.Context, t *trial) error {
	t.recorded = true
	if err := a.past.Append(ctx, Entry{Kind: chat.KindDecided, ID: t.Block.ID, Decision: t.decision()}); err != nil {
		return tool.Abort{Err: err}
	}
	return nil
}

func (t *trial) justification() string { return cmp.Or(t.Text("justification"), t.Text("description")) }

func (t *trial) cause() string {
	return strings.TrimSpace(strings.ReplaceAll(t.verdict.Why, t.policy.Places.Worktree+"/", "") + " " + t.verdict.Rule)
}

// question tells all that the call would do, since agents with the same text share one answer.
func (t *trial) question() string {
	lines := []string{strings.TrimSpace(t.Request.Tool + " " + t.subject())}
	switch shell := t.policy.Shell; {
	case t.policy.Confined && t.Request.LeavesSandbox():
		lines = append(lines, "The agent's reason: "+chat.Clip(t.justification(), maxShownField))
	case t.Request.Effect != permission.RunsCommands:
		lines = append(lines, t.otherFields()...)
	case shell.Dir != shell.Root:
		lines = append(lines, "In the folder "+strings.TrimPrefix(shell.Dir, shell.Root+"/"))
	}
	return strings.Join(append(lines, "It needs approval, as "+t.cause()+"."), "\n")
}

func (t *trial) otherFields() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(t.Request.Input)) {
		value := cmp.Or(t.Text(name), string(t.Request.Input[name]))
		if value == cmp.Or(t.Request.Command, t.Request.Argument) {
			continue
		}
		if len(value) > maxShownField {
			value = fmt.Sprintf("%s [%.8x]", chat.Clip(value, maxShownField), sha256.Sum256([]byte(value)))
		}
		lines = append(lines, name+": "+value)
	}
	return lines
}
