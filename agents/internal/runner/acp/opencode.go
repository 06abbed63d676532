package acp

import (
	"cmp"
	"encoding/json"
	"maps"

	"coppice/agents/internal/runner"
	"coppice/internal/proc"
)

// OpenCode returns the adapter for opencode 1.
func OpenCode() Runner {
	return Runner{
		launch: launchOpenCode, borrows: []string{"Bash", "Monitor", "Glob", "Grep"}, asksEarly: true,
		hint:  "Run commands with the tool coppice_Bash. The other tools of Coppice's that these instructions name have the same prefix.",
		login: "log in with `opencode auth login`",
	}
}

const openCodeVariable = "OPENCODE_CONFIG_CONTENT"

// openCodeFault is all that it says when a request to its own server fails, as one now and then does on a busy machine.
const openCodeFault = "OpenCode service failure"

// openCodeSettings make it ask, which by default it does not. The last permission that matches
// counts, and an agent's come after all others. Paths outside the folder are for Coppice's rules.
const openCodeSettings = `{
	"default_agent": "coppice",
	"agent": {"coppice": {"mode": "primary", "permission": {
		"*": "ask", "coppice_*": "allow", "todowrite": "allow", "external_directory": "allow",
		"bash": "deny", "glob": "deny", "grep": "deny", "task": "deny", "skill": "deny", "question": "deny"
	}}},
	"experimental": {"continue_loop_on_deny": true, "mcp_timeout": 604800000},
	"snapshot": false
}`

func launchOpenCode(t runner.Turn) (args, env []string, err error) {
	var settings, ours map[string]json.RawMessage
	theirs := cmp.Or(proc.Getenv(t.ExtraEnv, openCodeVariable), proc.Getenv(t.Env, openCodeVariable), "{}")
	if err := json.Unmarshal([]byte(theirs), &settings); err != nil || settings == nil {
		return nil, nil, &runner.Error{Message: openCodeVariable + " must be a JSON object without comments, since Coppice adds to it"}
	}
	if err := json.Unmarshal([]byte(openCodeSettings), &ours); err != nil {
		return nil, nil, err
	}
	maps.Copy(settings, ours)
	merged, err := json.Marshal(settings)
	// The worktree's opencode.json and plugins, which a model can write, would run outside the sandbox.
	return []string{"acp"}, []string{openCodeVariable + "=" + string(merged), "OPENCODE_DISABLE_PROJECT_CONFIG=1"}, err
}
