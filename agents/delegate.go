package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

// Delegate is for a tool other than Agent that starts agents. It returns the name
// of a type, by default general-purpose, if the caller could start one with Agent unasked.
func Delegate(call Call, typeName string) (string, error) {
	delegate := tool.TermsOf(call).Delegate
	if delegate == nil {
		return "", errors.New("this call may start no agent")
	}
	return delegate(typeName)
}

func (k *Kit) delegator(policy permission.Policy) func(string) (string, error) {
	return func(typeName string) (string, error) {
		kind, err := k.FindType(cmp.Or(typeName, "general-purpose"))
		if err != nil {
			return "", err
		}
		name, _ := json.Marshal(kind.Name) // text always has an encoding
		switch v := policy.Decide(permission.Request{Tool: "Agent", Argument: kind.Name, Input: map[string]json.RawMessage{"subagent_type": name}}); v.Decision {
		case rule.Deny:
			return "", refusal(v, "")
		case rule.Ask:
			return "", fmt.Errorf("a person must approve each agent of type %s, so start it with the Agent tool", kind.Name)
		}
		return kind.Name, nil
	}
}
