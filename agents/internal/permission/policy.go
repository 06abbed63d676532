package permission

import (
	"cmp"
	"encoding/json"
	"slices"

	"coppice/agents/internal/grade"
	"coppice/agents/internal/rule"
)

// Effect is what a tool does, and so how its calls are judged.
type Effect int

// The effects.
const (
	Harmless     Effect = iota // allowed unless a rule says otherwise
	Changes                    // the same, but refused while planning and to read-only agents
	AsksPerson                 // needs no approval, being a question itself
	ReadsFiles                 // Argument is a path
	WritesFiles                // Argument is a path
	RunsCommands               // Command is all that the call does
	External                   // an MCP tool, which may do anything
	Network                    // reads from the web, and so can send to it
)

// Request is a valid call.
type Request struct {
	Tool   string
	Effect Effect
	// Argument is the text that the tool's rules match, and Command a shell command that the call runs.
	Argument, Command string
	Input             map[string]json.RawMessage
}

// LeavesSandbox reports whether the call asks to run outside the sandbox.
func (r Request) LeavesSandbox() bool {
	return r.Effect == RunsCommands && string(r.Input["dangerouslyDisableSandbox"]) == "true"
}

// Verdict is what the rules and the mode say of a call.
type Verdict struct {
	Decision string
	// Rule and Source are those of the rule that decided. Where none did, Source alone names what did.
	Rule, Source string
	Why          string
	// Suggest is the narrowest allow rule that would cover the call, if any can.
	Suggest string
	// Firm questions are for a person, or a PermissionRequest hook: a PreToolUse hook's allow does not settle them.
	Firm bool
	// Unjudged says that a command would have been allowed whatever its programs do.
	Unjudged bool
	// ReadOnly says that a command changes nothing.
	ReadOnly bool
}

func byRule(r rule.Rule, why string) Verdict {
	return Verdict{Decision: r.Decision, Rule: r.Text, Source: r.Source, Why: why, Firm: r.Decision == rule.Ask}
}

// Policy judges the calls of one agent at one moment.
type Policy struct {
	Authority
	Rules rule.Set
	// Confined says that commands run in a sandbox.
	Confined bool
	// Unconfined names the types whose runner works outside the sandbox and the rules.
	Unconfined []string
	Places     Places
	Shell      grade.Shell
}

func (p Policy) byMode(decision, why string) Verdict {
	return Verdict{Decision: decision, Source: "mode " + p.Mode, Why: why}
}

func (p Policy) rules() rule.Set { return slices.Concat(p.Rules, parseAll(rule.Deny, p.Without)) }

// Offers reports whether the model is told of a tool.
func (p Policy) Offers(tool string, effect Effect) bool {
	_, withheld := p.withholds(Request{Tool: tool, Effect: effect})
	return !withheld
}

// withholds gives the denial that holds for any use of a tool.
func (p Policy) withholds(r Request) (Verdict, bool) {
	if denial, ok := p.rules().Of(rule.Deny, r.Tool).Find(rule.Rule.Bare); ok {
		return byRule(denial, "the tool is denied"), true
	}
	if p.ReadOnly && (r.Effect == WritesFiles || r.Effect == Changes) {
		return Verdict{Decision: rule.Deny, Source: typeSource, Why: "a read-only agent changes nothing"}, true
	}
	// Without ExitPlanMode, a type with a list of tools could never have its plan approved.
	lacks := func(list []string) bool { return !Lists(list, r.Tool) }
	if slices.ContainsFunc(p.Tools, lacks) && (r.Tool != "ExitPlanMode" || !p.Planning) {
		return Verdict{Decision: rule.Deny, Source: typeSource, Why: "the tool is not on its list"}, true
	}
	return Verdict{}, false
}

// Decide is the one function that judges a call. It may return ask in any mode: who answers is for the caller.
func (p Policy) Decide(r Request) Verdict {
	if verdict, withheld := p.withholds(r); withheld {
		return verdict
	}
	if r.Effect == RunsCommands {
		return p.decide(r, p.command(r))
	}
	var own subject = plainCall{p, r}
	if r.Effect == ReadsFiles || r.Effect == WritesFiles {
		own = p.file(r)
	}
	verdict := p.decide(r, own)
	if r.Command == "" || verdict.Decision == rule.Deny {
		return verdict
	}
	asBash := p.Decide(Request{Tool: "Bash", Effect: RunsCommands, Command: r.Command})
	if verdict.Decision == rule.Ask && asBash.Decision == rule.Allow {
		return verdict
	}
	return asBash
}

// subject is what a call is about: a command, a file or a plain argument.
type subject interface {
	// stoppedBy returns the verdict of a deny or ask rule among rules that matches.
	stoppedBy(rules rule.Set, decision string) (Verdict, bool)
	// barred returns a denial or a question that no rule lifts.
	barred() (Verdict, bool)
	// coveredBy returns the verdict of allow rules among rules that cover all of it.
	coveredBy(rules rule.Set) (Verdict, bool)
	// unruled returns the verdict of the mode alone.
	unruled() Verdict
	writes() bool
	suggestion() string
}

func (p Policy) decide(r Request, s subject) Verdict {
	rules := p.rules()
	if verdict, ok := stopped(r, s, rules, rule.Deny); ok {
		return verdict
	}
	if p.Planning && s.writes() {
		return Verdict{Decision: rule.Deny, Source: "plan mode", Why: "in plan mode nothing may write, and only read-only commands run, until a person approves a plan"}
	}
	// In other modes a sandbox holds such an agent, or a person is asked.
	if p.ReadOnly && p.Mode == Bypass && r.Effect == RunsCommands && s.writes() {
		return Verdict{Decision: rule.Deny, Source: typeSource, Why: "a read-only agent with no sandbox may run only read-only commands"}
	}
	if !p.listsCover(r, s) {
		return Verdict{Decision: rule.Deny, Source: typeSource, Why: "its list of tools does not cover this use of " + r.Tool}
	}
	if verdict, ok := s.barred(); ok {
		return verdict
	}
	verdict, asks := stopped(r, s, rules, rule.Ask)
	if !asks {
		verdict = s.unruled()
	}
	if verdict.Decision != rule.Ask {
		return verdict
	}
	if asks || p.ReadOnly && s.writes() && (!p.Confined || r.Effect == External || r.LeavesSandbox()) {
		rules, verdict.Firm = rules.Approvals(), true
	}
	covered, ok := s.coveredBy(rules)
	if ok {
		return covered
	}
	// Name the part that no rule covers, and not the first that needs one.
	if !verdict.Firm && covered.Decision == rule.Ask {
		verdict.Why = covered.Why
	}
	verdict.Suggest = s.suggestion()
	return verdict
}

func stopped(r Request, s subject, rules rule.Set, decision string) (Verdict, bool) {
	if r.Effect == AsksPerson && decision == rule.Ask {
		return Verdict{}, false
	}
	matches := func(candidate rule.Rule) bool { return candidate.Bare() || candidate.MatchesParameter(r.Input) }
	if found, ok := rules.Of(decision, r.Tool).Find(matches); ok {
		return byRule(found, "the call matches the rule"), true
	}
	return s.stoppedBy(rules, decision)
}

// listsCover holds a call to entries such as Agent(a, b) and Bash(git *) in the types' lists of tools.
func (p Policy) listsCover(r Request, s subject) bool {
	for _, list := range p.Tools {
		entries := parseAll(rule.Allow, list).Of(rule.Allow, r.Tool)
		_, whole := entries.Find(func(entry rule.Rule) bool { return entry.Bare() || entry.Problem(nil) != "" })
		if whole || len(entries) == 0 {
			continue
		}
		if _, covered := s.coveredBy(entries); !covered {
			return false
		}
	}
	return true
}

// plainCall is a call that is judged by its name and argument.
type plainCall struct {
	policy Policy
	Request
}

func (c plainCall) argument() string {
	if c.Tool == "Agent" {
		return cmp.Or(c.Argument, "general-purpose")
	}
	return c.Argument
}

func (c plainCall) stoppedBy(rules rule.Set, decision string) (Verdict, bool) {
	found, ok := rules.Of(decision, c.Tool).Find(func(r rule.Rule) bool {
		return r.MatchesArgument(c.argument()) || decision != rule.Allow && c.Tool == "Skill" && r.MatchesArgument(firstWord(c.Argument))
	})
	return byRule(found, "the call matches the rule"), ok
}

// escapes reports whether the call starts an agent that could do more than its caller.
func (c plainCall) escapes() bool {
	return c.Tool == "Agent" && slices.Contains(c.policy.Unconfined, c.argument())
}

const whyEscapes = "the type's runner works outside the sandbox and the rules"

func (c plainCall) coveredBy(rules rule.Set) (Verdict, bool) {
	if c.escapes() { // whoever allowed all agents meant confined ones
		rules = slices.DeleteFunc(slices.Clone(rules), rule.Rule.Bare)
	}
	return c.stoppedBy(rules, rule.Allow)
}

func (c plainCall) barred() (Verdict, bool) {
	return Verdict{Decision: rule.Deny, Source: typeSource, Why: "the agent only reads, and " + whyEscapes}, c.policy.ReadOnly && c.escapes()
}

func (c plainCall) unruled() Verdict {
	if c.escapes() && c.policy.Mode != Bypass {
		return c.policy.byMode(rule.Ask, whyEscapes)
	}
	if c.Effect == External && c.policy.Mode != Bypass {
		return c.policy.byMode(rule.Ask, "an MCP tool runs outside the sandbox")
	}
	if c.Effect == Network && c.policy.Mode != Bypass {
		return c.policy.byMode(rule.Ask, "it reaches the web")
	}
	return c.policy.byMode(rule.Allow, "no rule forbids the call")
}

func (c plainCall) writes() bool { return c.Effect == Changes || c.Effect == External || c.escapes() }

func (c plainCall) suggestion() string {
	if c.Tool == "WebFetch" {
		return rule.ForHost(c.Argument)
	}
	return rule.Exactly(c.Tool, c.argument())
}
