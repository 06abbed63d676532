package agents

import (
	"embed"
	"strings"

	"coppice/agents/internal/definition"
	"coppice/agents/internal/hook"
	"coppice/agents/internal/mcpclient"
)

// Type is an agent definition.
type Type struct {
	Name, Description string
	// Tools names the tools that the agent is offered, where they exist. "*" stands for all.
	Tools []string
	// Source is "built-in" or a file, which InRepository says came with the repository.
	Source       string
	InRepository bool
	// Model and Runner are inherited when empty.
	Model, Runner string
	// ReadOnly agents have no tool that writes files. What their commands write must not land.
	ReadOnly bool
	Prompt   string
	// Background agents are not waited for by the call that starts them.
	Background bool
	// Paths, unless empty, are the only folders in the agent's worktree.
	Paths []string

	// own is what a user's file says beyond the above, less what needs trust and lacks it.
	own     definition.Definition
	hooks   hook.Set
	servers []mcpclient.Entry
}

const (
	builtIn  = "built-in"
	allTools = "*"
)

// builtinTypes are those that a coordinator can spawn.
func builtinTypes() []Type {
	return []Type{{
		Name:        "general-purpose",
		Description: "Changes code: implements, fixes, refactors and tests. Its work lands through the gate.",
		Tools:       []string{allTools}, Source: builtIn,
		Prompt: prompt("general-purpose", "writer", "common"),
	}, {
		Name:        "Explore",
		Description: "Finds things and answers questions about the code, quickly and cheaply. Changes nothing.",
		Tools:       []string{allTools}, Source: builtIn, Model: "haiku", ReadOnly: true,
		Prompt: prompt("explore", "reader", "common"),
	}, {
		Name:        "Plan",
		Description: "Studies the code and designs a change, as steps that can be handed out. Changes nothing.",
		Tools:       []string{allTools}, Source: builtIn, ReadOnly: true,
		Prompt: prompt("plan", "reader", "common"),
	}, {
		Name:        "Bash",
		Description: "Runs commands, such as builds, tests and generators, and reports the outcome. What they change lands through the gate.",
		Tools:       []string{"Bash", "Read", "TaskOutput", "TaskStop"}, Source: builtIn,
		Prompt: prompt("bash", "writer", "common"),
	}}
}

// Coordinator returns the type of the first agent of a run that began with a goal.
func Coordinator() Type {
	return Type{
		Name:        "coordinator",
		Description: "Splits a goal among other agents and sees it through.",
		Tools:       []string{allTools}, Source: builtIn,
		Prompt: prompt("coordinator", "writer", "common"),
	}
}

//go:embed prompts/*.md
var prompts embed.FS

func prompt(parts ...string) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		text, err := prompts.ReadFile("prompts/" + part + ".md")
		if err != nil {
			panic(err) // the names are constants
		}
		texts[i] = string(text)
	}
	return strings.Join(texts, "\n")
}
