package acp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/coder/acp-go-sdk"

	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
	"coppice/internal/proc"
)

// Gemini returns the adapter for Gemini CLI.
func Gemini() Runner {
	return Runner{
		launch: launchGemini, borrows: []string{"Bash", "Monitor", "Grep"}, lingers: true,
		hint: "Run commands with the tool mcp_coppice_Bash. The other tools of Coppice's that these instructions name have the same prefix. " +
			"A call is cut off after ten minutes, so run longer commands and agents in the background.",
		login: "start `gemini` and log in, or set GEMINI_API_KEY",
	}
}

// geminiPolicy stands beside the user's own policies. Its denials outrank them, and its questions yield to them.
const geminiPolicy = `[[rule]]
toolName = ["run_shell_command", "grep_search", "read_many_files", "invoke_agent", "enter_plan_mode"]
decision = "deny"
priority = 999

[[rule]]
toolName = ["read_file", "write_file", "replace", "web_fetch", "google_web_search"]
decision = "ask_user"
priority = 0
`

const geminiTrust = "GEMINI_CLI_TRUST_WORKSPACE"

// launchGemini trusts the folder, since Gemini CLI attaches no MCP server otherwise, but only if that brings in no settings.
func launchGemini(t runner.Turn) (args, env []string, err error) {
	vars := slices.Concat(t.Env, t.ExtraEnv)
	for _, name := range []string{".gemini/settings.json", ".gemini/.env", ".env"} {
		info, err := os.Stat(filepath.Join(t.Workspace.Dir(), name))
		if err == nil && !info.IsDir() && proc.Getenv(vars, geminiTrust) != "true" {
			return nil, nil, &runner.Error{Message: fmt.Sprintf("Gemini CLI would obey the worktree's %s, which a model can write; "+
				"to accept that, set %s=true", name, geminiTrust)}
		}
	}
	policy := filepath.Join(t.Private, "policy.toml")
	theirs := filepath.Join(cmp.Or(proc.Getenv(vars, "GEMINI_CLI_HOME"), proc.Getenv(vars, "HOME")), ".gemini", "policies")
	return []string{"--acp", "--approval-mode", "default", "--policy", policy, "--policy", theirs},
		[]string{geminiTrust + "=true"}, os.WriteFile(policy, []byte(geminiPolicy), 0o600)
}

// geminiName returns mcp__SERVER__TOOL for a call that Gemini CLI marks as one of an MCP server's.
func geminiName(meta acp.Meta) string {
	mark := rpc.Decode[struct {
		MCP struct {
			Server string `json:"server_name"`
			Tool   string `json:"tool_name"`
		}
	}](meta["gemini-cli"]).MCP
	if mark.Server == "" {
		return ""
	}
	return "mcp__" + mark.Server + "__" + mark.Tool
}
