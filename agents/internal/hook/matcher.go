package hook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"coppice/internal/lazy"
)

var (
	nameList = lazy.Regexp(`^[\w ,|-]*$`)
	ruleLike = lazy.Regexp(`^(\w+)\(.*\)$`)
)

// otherNames are those by which a matcher also finds a tool: the ones it used to
// have, and Edit for MultiEdit, which would otherwise pass every guard on edits.
var otherNames = map[string][]string{
	"Agent":      {"Task"},
	"TaskStop":   {"KillShell", "KillBash"},
	"ListAgents": {"ListPeers"},
	"TaskOutput": {"BashOutput", "BashOutputTool", "AgentOutput", "AgentOutputTool"},
	"MultiEdit":  {"Edit"},
}

// matcher is a list of exact names or an unanchored pattern. With neither it matches everything.
type matcher struct {
	text    string
	names   []string
	pattern *regexp.Regexp
}

func newMatcher(text string, t traits) (matcher, error) {
	if t.subject == "" || text == "*" {
		return matcher{}, nil
	}
	if nameList().MatchString(text) {
		m := matcher{text: text}
		for name := range strings.SplitSeq(strings.ReplaceAll(text, ",", "|"), "|") {
			if name = strings.TrimSpace(name); name != "" {
				m.names = append(m.names, name)
			}
		}
		return m, nil
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return matcher{}, fmt.Errorf("the matcher %q is not in RE2 syntax, which has no lookaround: %w", text, err)
	}
	return matcher{text: text, pattern: pattern}, nil
}

func (m matcher) matches(subject string, t traits) bool {
	return m.matchesName(subject) || t.subject == toolField && slices.ContainsFunc(otherNames[subject], m.matchesName)
}

func (m matcher) matchesName(name string) bool {
	if m.pattern != nil {
		return m.pattern.MatchString(name)
	}
	return len(m.names) == 0 || slices.Contains(m.names, name)
}

// futile says why m can match nothing, or returns "".
func (m matcher) futile(t traits, tools []string) string {
	matches := func(subject string) bool { return m.matches(subject, t) }
	if len(t.values) > 0 && !slices.ContainsFunc(t.values, matches) {
		return fmt.Sprintf("the %s is only ever %s", t.subject, strings.Join(t.values, ", "))
	}
	if t.subject != toolField {
		return ""
	}
	for _, name := range m.names {
		if strings.HasPrefix(name, "mcp__") && strings.Count(name, "__") == 1 {
			return fmt.Sprintf("%s is a server; write %s__.* for its tools", name, name)
		}
	}
	if len(tools) == 0 || slices.ContainsFunc(tools, matches) || strings.Contains(m.text, "mcp__") {
		return ""
	}
	if rule := ruleLike().FindStringSubmatch(m.text); rule != nil && slices.Contains(tools, rule[1]) {
		return fmt.Sprintf(`it is a permission rule; match %s and put the rule under "if"`, rule[1])
	}
	if len(m.names) > 0 {
		return "no tool has that name" + hint(m.names[0], tools)
	}
	return ""
}
