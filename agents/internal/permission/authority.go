// Package permission decides which tool calls may run.
package permission

import (
	"slices"

	"coppice/agents/internal/rule"
)

// The modes. Plan mode is not one of them: it is Authority.Planning, on top of any.
const (
	DontAsk     = "dontAsk"
	Default     = "default"
	AcceptEdits = "acceptEdits"
	Bypass      = "bypassPermissions"
)

var strictestFirst = []string{DontAsk, Default, AcceptEdits, Bypass}

// Mode returns the mode that a name stands for. An unknown name gives Default, which asks.
func Mode(name string) string {
	switch name {
	case DontAsk:
		return DontAsk
	case "", AcceptEdits, "auto", "plan":
		return AcceptEdits
	case Bypass, "bypass":
		return Bypass
	}
	return Default
}

// Stricter returns the one of two modes that allows less.
func Stricter(a, b string) string {
	return strictestFirst[min(slices.Index(strictestFirst, Mode(a)), slices.Index(strictestFirst, Mode(b)))]
}

// Authority is what an agent may do, apart from the rules. Its JSON is a stored format.
type Authority struct {
	Mode     string `json:"mode"`
	Planning bool   `json:"planning,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Tools has the list of each type, from the first agent down, that has one. A call must be on them all.
	Tools [][]string `json:"tools,omitempty"`
	// Without has the disallowed tools of those types.
	Without []string `json:"without,omitempty"`
}

// Widens reports whether the authority has a looser mode than other, or lacks its plan mode.
func (a Authority) Widens(other Authority) bool {
	return Stricter(a.Mode, other.Mode) != a.Mode || other.Planning && !a.Planning
}

// Within returns the authority with its mode no looser than the one given.
func (a Authority) Within(mode string) Authority {
	a.Mode = Stricter(a.Mode, mode)
	return a
}

const typeSource = "the agent's type, or a parent's"

// parseAll leaves out what is no rule. Loading the type has warned of it.
func parseAll(decision string, texts []string) rule.Set {
	var rules rule.Set
	for _, text := range texts {
		if r, err := rule.Parse(decision, text, typeSource); err == nil {
			rules = append(rules, r)
		}
	}
	return rules
}

// Lists reports whether a list of tools, as a type has, names one.
func Lists(list []string, tool string) bool {
	return len(parseAll(rule.Allow, list).Of(rule.Allow, tool)) > 0
}
