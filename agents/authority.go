package agents

import (
	"slices"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
)

type (
	// Authority is what an agent may do, apart from the rules. Its JSON is a stored format.
	Authority = permission.Authority
	// Decision is the record of a call being allowed or denied.
	Decision = chat.Decision
)

// NewAuthority returns the authority of a run's first agents. The mode plan is acceptEdits, planning.
func NewAuthority(mode string, planning bool) Authority {
	return Authority{Mode: permission.Mode(mode), Planning: planning || mode == planMode}
}

const planMode = "plan"

// Rule is a permission rule.
type Rule struct {
	// Decision is allow, ask or deny.
	Decision, Text, Source string
}

// Question is something that an agent needs a person for.
type Question struct {
	// Kind is approval, question or plan.
	Kind string `json:"kind"`
	// Text is the same for all agents that ask the same thing.
	Text string `json:"text"`
	// Rule, if any, would allow the call from now on.
	Rule    string   `json:"rule,omitempty"`
	Options []string `json:"options,omitempty"`
	// Call is the same when the question is asked again after a crash.
	Call string `json:"call"`
}

// Answer is a person's, or says that there is none to ask.
type Answer struct {
	Approved bool `json:"approved"`
	// Text answers a question, or says why something was denied.
	Text string `json:"text,omitempty"`
	By   string `json:"by"`
}

// narrow returns what an agent of this type may do with the authority that it is given.
func (t Type) narrow(given Authority) Authority {
	a := given
	a.Mode, a.ReadOnly = permission.Mode(given.Mode), given.ReadOnly || t.ReadOnly
	switch mode := t.own.PermissionMode; mode {
	case "":
	case planMode:
		a.Planning = true
	default:
		a.Mode = permission.Stricter(a.Mode, mode)
	}
	if t.Tools != nil && !slices.Contains(t.Tools, allTools) {
		a.Tools = slices.Concat(a.Tools, [][]string{slices.Concat(t.Tools, t.impliedTools())})
	}
	a.Without = slices.Concat(a.Without, t.own.DisallowedTools)
	return a
}

// impliedTools are those that the type's other fields bring.
func (t Type) impliedTools() (tools []string) {
	if t.own.Memory != "" {
		tools = append(tools, "Memory")
	}
	for _, name := range t.own.ServerNames {
		tools = append(tools, "mcp__"+name)
	}
	for _, server := range t.servers {
		tools = append(tools, "mcp__"+server.Name)
	}
	return tools
}
