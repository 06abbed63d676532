package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

const maxRecordedArgument = 2000

// trial is one call on its way to a verdict.
type trial struct {
	tool.Use
	policy  permission.Policy
	verdict permission.Verdict
	// by names the person or hook whose word the verdict is.
	by       string
	recorded bool
}

func (t *trial) settle(decision, by, why string) {
	t.verdict.Decision, t.by, t.verdict.Why = decision, by, why
}

// guard is the one place where a call is judged and run.
func (a *actor) guard(ctx context.Context, use tool.Use) (out tool.Output, err error) {
	t := &trial{Use: use, policy: a.policy(ctx)}
	t.verdict = t.policy.Decide(t.Request)
	if t.verdict.Decision == rule.Ask {
		if err := a.seekApproval(ctx, t); err != nil {
			return out, err
		}
	}
	if t.verdict.Decision == rule.Allow {
		a.reportCall(t.Block)
		out, err = t.Run(ctx, t.policy.Authority, t.terms())
	} else {
		err = refusal(t.verdict, t.by)
		if a.Denied != nil {
			a.Denied(*t.decision())
		}
	}
	if !t.recorded && out.Decision == nil {
		out.Decision = t.decision()
	}
	return out, err
}

func (t *trial) terms() tool.Terms {
	terms := tool.Terms{Graded: !t.verdict.Unjudged && t.by == ""}
	if t.Request.Effect == permission.ReadsFiles {
		terms.Screens = t.policy.Screen(t.Request)
	}
	return terms
}

// subject is what the call is about, the same in any agent's worktree.
func (t *trial) subject() string {
	return cmp.Or(t.Request.Command, strings.TrimPrefix(t.Request.Argument, t.policy.Places.Worktree+"/"))
}

func (t *trial) decision() *Decision {
	v := t.verdict
	d := &Decision{Tool: t.Request.Tool, Argument: chat.Clip(t.subject(), maxRecordedArgument), Decision: v.Decision, Rule: v.Rule, Source: v.Source, By: t.by}
	if v.Rule == "" { // no allow rule outranks an ask rule
		d.By = cmp.Or(t.by, v.Source)
		if v.Decision == rule.Deny {
			d.Suggest = v.Suggest
		}
	}
	return d
}

func refusal(v permission.Verdict, by string) error {
	text := fmt.Sprintf("refused by %s: %s", cmp.Or(by, v.Source), v.Why)
	if v.Rule != "" && by == "" {
		text = fmt.Sprintf("refused: %s %s, from %s", v.Why, v.Rule, v.Source)
	}
	return errors.New(text + "\nDo not look for a way around this. Go on with what you may do, and say in your report what you could not.")
}
