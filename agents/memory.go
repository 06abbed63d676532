package agents

import (
	"context"
	"errors"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/memory"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
)

var memorySpec = tool.Spec{
	Name: "Memory", Argument: "action",
	Description: "Views or changes the notes that agents of your type keep across runs. " +
		"Others may be writing too: append always works, and replace only after you have viewed the present text.",
}

type memoryInput struct {
	Action string `json:"action" jsonschema:"view, append or replace"`
	File   string `json:"file,omitempty" jsonschema:"A plain name such as testing.md; MEMORY.md by default"`
	Text   string `json:"text,omitempty"`
}

// openMemory returns nil for an agent that keeps no notes.
func (a *actor) openMemory(ctx context.Context) *memory.Memory {
	if a.Type.own.Memory == "" || !a.policy(ctx).Offers(memorySpec.Name, permission.Harmless) {
		return nil
	}
	s := a.Kit.sources
	notes, err := memory.Open(memory.Places{UserDir: catalog.UserDir(s.Env), Dir: s.MemoryDir, Checkout: s.Root}, a.Type.own.Memory, a.Type.Name)
	if err != nil {
		a.note(ctx, err.Error())
	}
	return notes
}

func (a *actor) memoryPrompt(ctx context.Context, notes *memory.Memory) string {
	if notes == nil {
		return ""
	}
	text, err := notes.Prompt()
	if err != nil {
		a.note(ctx, err.Error())
	}
	return text
}

func memoryTools(notes *memory.Memory) tool.Set {
	if notes == nil {
		return nil
	}
	return tool.Set{NewTool(memorySpec, func(ctx context.Context, call Call, in memoryInput) (string, error) {
		switch {
		case in.Action == "view":
			return notes.View(in.File)
		case call.Authority.Planning:
			return "", errors.New("in plan mode nothing may write, not even a note")
		case in.Action == "append":
			return "Added.", notes.Append(ctx, in.File, in.Text)
		case in.Action == "replace":
			return "Replaced.", notes.Replace(ctx, in.File, in.Text)
		}
		return "", errors.New("action must be view, append or replace")
	})}
}
