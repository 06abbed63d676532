package taskfile

import (
	"strings"

	"coppice/internal/yamlfile"
)

// Schema returns the JSON Schema of a task file.
func Schema() []byte {
	root := yamlfile.Schema("tasks.yaml", func(file *yamlfile.File) {
		// Only how the values are read counts, not whether they make sense.
		_ = expand(file, readEntries(file, Options{}), func() ([]string, error) { return nil, nil })
	})
	for path, s := range yamlfile.Properties(root) {
		s.Description = meanings[strings.TrimPrefix(path, "tasks.")] // the list may stand alone
	}
	return yamlfile.Document("Coppice task file", root)
}

var meanings = map[string]string{
	"description":        "What the file is for.",
	"inputs":             "The values that the file asks for, by name. `--input NAME=VALUE` gives one.",
	"inputs.description": "What the input is for.",
	"inputs.default":     "Its value when none is given. An input without one is required.",
	"tasks":              "The tasks. Each needs an `id`, and a `run`, a `prompt` or both.",

	"id":         "Any text, unique in the file.",
	"run":        "A shell command.",
	"prompt":     "What an agent is to do. After `run`, it carries on in the same worktree.",
	"needs":      "Ids of tasks that must succeed first.",
	"each":       "A glob or a list. Makes one task for each item, which is `{{item}}` in a prompt and `$COPPICE_ITEM` in a command.",
	"agent":      "The agent's type.",
	"runner":     "What drives the agent, in place of the type's or the run's.",
	"model":      "The agent's model.",
	"check":      "A command that must pass in the task's worktree before its change is queued.",
	"review":     "The type of agent that judges the change, in place of the run's; `none` for no review.",
	"message":    "The commit's subject.",
	"timeout":    "How long the task may take.",
	"paths":      "The only folders in the task's worktree.",
	"labels":     "What its worker must offer.",
	"document":   "What the agent must hand over: a JSON Schema, or `tasks` for a graph of tasks.",
	"tasks_from": "The id of a task with `document: tasks`. This one needs it, and becomes a task for each that it lists.",
	"sends_back": "The id of a task or group. This one needs it, tests its work, and returns failures to its agents.",

	"candidates":        "Independent attempts, of which the best is queued: a number, or a list of models or of entries.",
	"candidates.agent":  "The candidate's type.",
	"candidates.model":  "The candidate's model.",
	"candidates.runner": "What drives the candidate.",

	"tester":         "Who writes the candidates' tests, and how.",
	"tester.agent":   "The tester's type.",
	"tester.model":   "The tester's model.",
	"tester.runner":  "What drives the tester.",
	"tester.prompt":  "More to tell the tester, such as which framework to use.",
	"tester.timeout": "How long one test may take.",
}
