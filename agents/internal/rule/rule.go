// Package rule parses and matches permission rules, as Claude Code writes them.
package rule

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"coppice/internal/lazy"
)

// The decisions.
const (
	Allow = "allow"
	Ask   = "ask"
	Deny  = "deny"
)

// Unsandboxed stands for Bash in the rules that let a command leave the sandbox.
const Unsandboxed = "Unsandboxed"

// Rule is a parsed rule.
type Rule struct {
	Decision, Text, Source string
	// Approved is a person's "always", which outranks ask rules.
	Approved bool
	// Base is the folder that a path with one leading slash starts at. When empty it is the project's root.
	Base string

	tool string
	// specifier is what stood in parentheses. It is empty for a rule about the whole tool.
	specifier string
}

var (
	shape     = lazy.Regexp(`(?s)^([\w*.-]+)(?:\((.*)\))?$`)
	parameter = lazy.Regexp(`(?s)^([A-Za-z_]\w*):\s*(.*)$`)

	oldNames = map[string]string{
		"Task": "Agent", "KillShell": "TaskStop", "KillBash": "TaskStop", "BashOutput": "TaskOutput", "ListPeers": "ListAgents",
		"Brief": "SendUserMessage", "ProposeGoal": "SetGoal", "ListMcpResources": "ListMcpResourcesTool",
		"ReadMcpResource": "ReadMcpResourceTool", "ReadMcpResourceDir": "ReadMcpResourceDirTool",
	}
	// mainFields have forms of their own, and are not matched as parameters.
	mainFields = []string{"command", "file_path", "path", "notebook_path", "url"}
)

// Parse reads Tool or Tool(specifier).
func Parse(decision, text, source string) (Rule, error) {
	if decision != Allow && decision != Ask && decision != Deny {
		return Rule{}, errors.New("its decision is not allow, ask or deny")
	}
	text = strings.TrimSpace(text)
	parts := shape().FindStringSubmatch(text)
	if parts == nil {
		return Rule{}, errors.New("write it as Tool or Tool(specifier), such as Bash(go test *)")
	}
	r := Rule{Decision: decision, Text: text, Source: source, tool: CurrentName(parts[1])}
	if r.specifier = strings.TrimSpace(parts[2]); r.specifier == "" && parts[1] != text && decision == Allow {
		return Rule{}, errors.New("its parentheses are empty; to allow every use write " + parts[1])
	}
	if r.specifier == "*" {
		r.specifier = ""
	}
	return r, nil
}

// CurrentName returns the present name of a tool that may have had another.
func CurrentName(tool string) string { return cmp.Or(oldNames[tool], tool) }

// Tool returns the present name of the rule's tool, or its pattern for names.
func (r Rule) Tool() string { return r.tool }

// Bare reports whether the rule is about all uses of its tool.
func (r Rule) Bare() bool { return r.specifier == "" }

// Names reports whether the rule is about the tool.
func (r Rule) Names(tool string) bool {
	rest, isMCP := strings.CutPrefix(r.tool, "mcp__")
	switch {
	case r.Decision == Allow && r.hasLooseName():
		return false
	case isMCP && !strings.Contains(rest, "__") && strings.HasPrefix(tool, r.tool+"__"):
		return true
	case !strings.Contains(r.tool, "*"):
		return r.tool == tool || r.tool == "SendMessage" && tool == "send_message"
	}
	return match(compile(r.tool), literal(tool))
}

// hasLooseName reports whether the name has a star anywhere but after an MCP server's name.
func (r Rule) hasLooseName() bool {
	before, _, starred := strings.Cut(r.tool, "*")
	server, isMCP := strings.CutPrefix(before, "mcp__")
	return starred && (!isMCP || !strings.Contains(server, "__"))
}

// MatchesParameter reports whether a deny or ask rule of the form Tool(name:value) matches an input.
func (r Rule) MatchesParameter(input map[string]json.RawMessage) bool {
	parts := parameter().FindStringSubmatch(r.specifier)
	// Bash(timeout:*) is about the program.
	if parts == nil || r.Decision == Allow || slices.Contains(mainFields, parts[1]) || r.tool == "Bash" && parts[2] == "*" {
		return false
	}
	value := string(input[parts[1]])
	if value == "" || value == "null" || value[0] == '{' || value[0] == '[' {
		return false
	}
	_ = json.Unmarshal(input[parts[1]], &value) // a number or a boolean goes by its JSON
	return match(compile(parts[2]), literal(value))
}

// MatchesArgument matches the URL, type, skill or other text that a call is about.
func (r Rule) MatchesArgument(argument string) bool {
	if domain, ok := strings.CutPrefix(r.specifier, "domain:"); ok {
		return matchesDomain(domain, argument)
	}
	if r.tool != "Agent" {
		return r.Bare() || r.matchesWords(literal(argument))
	}
	return r.Bare() || slices.ContainsFunc(strings.Split(r.specifier, ","), func(name string) bool {
		return match(compile(strings.ToLower(strings.TrimSpace(name))), literal(strings.ToLower(argument)))
	})
}

// Exactly returns the rule that matches one argument of a tool and no other.
func Exactly(tool, argument string) string {
	if argument = strings.TrimSpace(argument); argument == "" {
		return tool
	}
	return tool + "(" + escape(argument) + ")"
}

// Set is the rules in force, from all sources.
type Set []Rule

// Of returns the rules with a decision that are about one of the tools.
func (s Set) Of(decision string, tools ...string) Set {
	var found Set
	for _, r := range s {
		if r.Decision == decision && slices.ContainsFunc(tools, r.Names) {
			found = append(found, r)
		}
	}
	return found
}

// Approvals returns the rules that a person gave as answers.
func (s Set) Approvals() Set {
	return slices.DeleteFunc(slices.Clone(s), func(r Rule) bool { return !r.Approved })
}

// Find returns the first rule that passes a test.
func (s Set) Find(test func(Rule) bool) (Rule, bool) {
	if i := slices.IndexFunc(s, test); i >= 0 {
		return s[i], true
	}
	return Rule{}, false
}
