package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"coppice/agents/internal/files"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/rule"
	"coppice/agents/internal/tool"
)

type (
	// Tool is something that a model can call.
	Tool = tool.Tool
	// ToolSpec describes a tool.
	ToolSpec = tool.Spec
	// Call identifies one use of a tool, and carries its caller's authority.
	Call = tool.Call
)

// NewTool returns a tool whose input has the schema of the struct In: a field is
// required unless it is omitempty, and described by its jsonschema tag. An error
// from run is the result that the model sees.
func NewTool[In any](spec ToolSpec, run func(context.Context, Call, In) (string, error)) Tool {
	effect := permission.Harmless
	if spec.Changes {
		effect = permission.Changes
	}
	return tool.New(spec, effect, func(ctx context.Context, call Call, in In) (tool.Output, error) {
		text, err := run(ctx, call, in)
		return tool.Output{Text: text}, err
	})
}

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

// ReadFile is for a tool other than Read that takes a file. It returns one that the
// caller could see with Read unasked.
func ReadFile(call Call, path string) ([]byte, error) {
	read := tool.TermsOf(call).ReadFile
	if read == nil {
		return nil, errors.New("this call may read no file")
	}
	return read(path)
}

func fileReader(policy permission.Policy) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		request, root := permission.Request{Tool: "Read", Effect: permission.ReadsFiles, Argument: path}, policy.Places.Worktree
		switch v := policy.Decide(request); v.Decision {
		case rule.Deny:
			return nil, refusal(v, "")
		case rule.Ask:
			return nil, fmt.Errorf("a person must approve each read of %s, which this tool cannot ask for", path)
		}
		if path = filepath.Clean(path); !filepath.IsAbs(path) {
			path = filepath.Join(root, path)
		}
		content, err := files.Whole(path, policy.Screen(request))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s does not exist; write it first", path)
		}
		return content, err
	}
}
