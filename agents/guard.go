package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	// answer is a hook's, in the tool's place.
	answer *string
	// remarks and halt become those of the output.
	remarks []string
	halt    error
}

func (t *trial) settle(decision, by, why string) {
	t.verdict.Decision, t.by, t.verdict.Why = decision, by, why
}

// guard is the one place where a call is judged and run.
func (a *actor) guard(ctx context.Context, use tool.Use) (out tool.Output, err error) {
	t := &trial{Use: use, policy: a.policy(ctx)}
	if name := use.Request.Tool; name == "Bash" || name == "Monitor" { // a runner's other calls may come while a command moves it
		t.policy.Shell.Dir = a.shell.Folder()
	}
	if err := a.judge(ctx, t); err != nil {
		return out, err
	}
	switch {
	case t.verdict.Decision != rule.Allow:
		if err = refusal(t.verdict, t.by); a.Denied != nil {
			a.Denied(*t.decision())
		}
	case t.answer != nil:
		out.Text = *t.answer
	default:
		a.reportCall(t.Block)
		began := time.Now()
		out, err = t.Run(ctx, t.policy.Authority, t.terms(a.Kit))
		a.reportWrite(t.Request.Effect, out.Seen)
		if _, aborted := errors.AsType[tool.Abort](err); !aborted && ctx.Err() == nil {
			a.afterCall(ctx, t, &out, err, time.Since(began))
		}
		if err == nil {
			out.Remarks = slices.Concat(out.Remarks, a.diagnose(ctx, t), a.instructionsFor(t))
		}
	}
	if !t.recorded && out.Decision == nil {
		out.Decision = t.decision()
	}
	out.Remarks, out.Halt = append(out.Remarks, t.remarks...), cmp.Or(out.Halt, t.halt)
	return out, err
}

// judge leaves the verdict at allow or deny. What the rules deny reaches no hook and no person.
func (a *actor) judge(ctx context.Context, t *trial) error {
	if t.verdict = t.policy.Decide(t.Request); t.verdict.Decision != rule.Deny {
		a.beforeCall(ctx, t)
	}
	if t.verdict.Decision != rule.Deny && t.answer == nil {
		a.beforeTaskChange(ctx, t)
	}
	if t.verdict.Decision == rule.Ask {
		a.beforeAsking(ctx, t)
	}
	if ctx.Err() != nil { // a guard that was cut off has not let the call pass
		return context.Cause(ctx)
	}
	if t.verdict.Decision == rule.Ask {
		return a.seekApproval(ctx, t)
	}
	// The rules have changed since it asked, or a crash or a stop could cut it off with no result.
	if a.past.Waits(t.Block.ID) || t.verdict.Decision == rule.Allow && t.leavesTraces() {
		return a.recordDecision(ctx, t)
	}
	return nil
}

func (t *trial) leavesTraces() bool {
	effect := t.Request.Effect
	return t.Request.Command != "" || effect == permission.WritesFiles || effect == permission.Changes || effect == permission.External
}

func (t *trial) terms(k *Kit) tool.Terms {
	terms := tool.Terms{Graded: !t.verdict.Unjudged && (t.by == "" || t.policy.Planning), ReadOnly: t.verdict.ReadOnly}
	terms.Delegate, terms.ReadFile = k.delegator(t.policy), fileReader(t.policy)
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
		text = fmt.Sprintf("refused by %s in %s: %s", v.Rule, v.Source, v.Why)
	}
	return errors.New(text + "\nDo not look for a way around this. Go on with what you may do, and say in your report what you could not.")
}
