package permission

import (
	"fmt"
	"slices"
	"strings"

	"coppice/agents/internal/grade"
	"coppice/agents/internal/rule"
)

// commandCall is a shell command.
type commandCall struct {
	policy  Policy
	terrain terrain
	text    string
	parts   grade.Parts
	// leaving says that there is a sandbox, and that the command would run outside it.
	leaving bool
}

func (p Policy) command(r Request) commandCall {
	c := commandCall{policy: p, terrain: p.Places.resolve(), text: strings.TrimSpace(r.Command), leaving: p.Confined && r.LeavesSandbox()}
	if c.leaving {
		// The aliases in the sandbox are not those outside.
		p.Shell.Dir, p.Shell.Alias = p.Shell.Root, func(string, string) string { return grade.Unknown }
	}
	c.parts = p.Shell.Grade(r.Command)
	return c
}

func (c commandCall) confined() bool { return c.policy.Confined && !c.leaving }

func (c commandCall) writes() bool { return c.leaving || !c.parts.ReadOnly() }

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return word
}

func show(text string) string {
	text = strings.ReplaceAll(text, grade.Unknown+" "+grade.Unknown, grade.Unknown)
	return fmt.Sprintf("`%.200s`", strings.ReplaceAll(text, grade.Unknown, "…"))
}

func (c commandCall) stoppedBy(rules rule.Set, decision string) (Verdict, bool) {
	tools := []string{"Bash"}
	if c.leaving {
		tools = append(tools, rule.Unsandboxed)
	}
	candidates := rules.Of(decision, tools...)
	if found, text, ok := c.findSpelling(candidates, rule.Rule.MatchesCommand); ok {
		return byRule(found, show(text)+" matches the rule"), true
	}
	if verdict, ok := c.filesStoppedBy(rules, decision); ok || decision == rule.Deny {
		return verdict, ok
	}
	found, text, ok := c.findSpelling(slices.Concat(rules.Of(rule.Deny, tools...), candidates), rule.Rule.MightMatchCommand)
	found.Decision = rule.Ask
	return byRule(found, show(text)+" cannot be resolved, and might match the rule"), ok
}

func (c commandCall) findSpelling(rules rule.Set, matches func(rule.Rule, string) bool) (rule.Rule, string, bool) {
	if len(rules) == 0 {
		return rule.Rule{}, "", false
	}
	var spellings []string
	for _, part := range c.parts {
		if !part.Redirect {
			spellings = append(append(spellings, c.texts(part)...), part.Spellings...)
		}
	}
	for _, text := range append(spellings, c.text) {
		if found, ok := rules.Find(func(r rule.Rule) bool { return matches(r, text) }); ok {
			return found, text, true
		}
	}
	return rule.Rule{}, "", false
}

func (c commandCall) barred() (Verdict, bool) {
	for _, part := range c.parts {
		if part.Critical && !c.confined() {
			return Verdict{Decision: rule.Ask, Source: "critical removals", Why: show(part.Text()) + " could remove a vital folder", Firm: true}, true
		}
	}
	return Verdict{}, false
}

func (c commandCall) unruled() Verdict {
	p := c.policy
	var verdict Verdict
	switch {
	case c.leaving:
		verdict = p.byMode(rule.Ask, "it would run outside the sandbox")
		verdict.Firm = true
	case p.Mode == Bypass:
		verdict = p.byMode(rule.Allow, "no rule forbids the command")
	case p.Mode == AcceptEdits && p.Confined:
		verdict = p.byMode(rule.Allow, "it runs in the sandbox")
	default:
		verdict, _ = c.eachPart(nil)
		return verdict
	}
	verdict.Unjudged, verdict.ReadOnly = !p.Planning && !c.leaving, p.Planning
	return verdict
}

func (c commandCall) tool() string {
	if c.leaving {
		return rule.Unsandboxed
	}
	return "Bash"
}

func (c commandCall) coveredBy(rules rule.Set) (Verdict, bool) {
	whole := func(r rule.Rule) bool { return r.Bare() || r.IsExactly(c.text) }
	if found, ok := rules.Of(rule.Allow, c.tool()).Find(whole); ok {
		verdict := byRule(found, "the command matches the rule")
		verdict.Unjudged, verdict.ReadOnly = found.Bare() && !c.leaving && !c.policy.Planning, c.parts.ReadOnly()
		return verdict, true
	}
	verdict, ok := c.eachPart(rules)
	return verdict, ok && verdict.Rule != "" && !c.stillAsks(rules.Approvals())
}

// stillAsks reports whether an ask rule is about a part other than those that a person has approved.
func (c commandCall) stillAsks(approvals rule.Set) bool {
	if len(approvals) == 0 {
		return false
	}
	approvals = approvals.Of(rule.Allow, c.tool())
	c.text, c.parts = "", slices.DeleteFunc(slices.Clone(c.parts), func(part grade.Part) bool {
		return slices.ContainsFunc(approvals, func(r rule.Rule) bool { return c.allows(r, part) })
	})
	_, asks := c.stoppedBy(c.policy.Rules, rule.Ask)
	return asks && len(c.parts) > 0
}

// texts returns the ways in which any rule may name a part.
func (c commandCall) texts(part grade.Part) []string {
	texts := []string{part.Text()}
	if part.Typed != "" && part.Typed != texts[0] {
		texts = append(texts, part.Typed)
	}
	if home := " " + c.policy.Shell.Home + "/"; len(home) > len(" /") && strings.Contains(" "+texts[0], home) {
		for _, short := range []string{" ~/", " $HOME/"} {
			texts = append(texts, strings.ReplaceAll(" "+texts[0], home, short)[1:])
		}
	}
	return texts
}

// allows holds a rule with a wildcard to parts that do no more than their words say.
func (c commandCall) allows(r rule.Rule, part grade.Part) bool {
	matches := r.MatchesCommand
	if part.Opaque {
		matches = r.IsExactly
	}
	return grade.Known(part.Text()) && slices.ContainsFunc(c.texts(part), matches)
}

func whyNot(part grade.Part) string {
	switch text := show(part.Text()); {
	case !grade.Known(part.Text()):
		return text + " cannot be resolved, so only a rule for the whole command covers it"
	case part.Opaque:
		return text + " may do more than its words say, so only an exact rule covers it"
	default:
		return text + " is not known to be read-only"
	}
}

// eachPart allows a command whose every part is read-only or matches an allow rule.
func (c commandCall) eachPart(rules rule.Set) (Verdict, bool) {
	verdict := c.policy.byMode(rule.Allow, "it is read-only")
	programs := rules.Of(rule.Allow, c.tool())
	for _, part := range c.parts {
		if part.Redirect {
			continue
		}
		found, matched := programs.Find(func(r rule.Rule) bool { return c.allows(r, part) })
		if matched {
			verdict = byRule(found, "each part is read-only or matches an allow rule")
		}
		if !matched && !part.ReadOnly {
			return c.policy.byMode(rule.Ask, whyNot(part)), false
		}
		var ok bool
		if verdict, ok = c.reads(part, rules, matched, verdict); !ok {
			return verdict, false
		}
	}
	for _, part := range c.parts {
		if part.Redirect {
			var ok bool
			if verdict, ok = c.redirect(part, rules, verdict); !ok {
				return verdict, false
			}
		}
	}
	verdict.ReadOnly = c.parts.ReadOnly()
	return verdict, true
}

// suggestion is the command itself: a prefix would allow what the person has not seen.
func (c commandCall) suggestion() string { return rule.Exactly(c.tool(), c.text) }
