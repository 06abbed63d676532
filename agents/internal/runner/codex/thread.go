package codex

import (
	"strings"
	"time"

	"coppice/agents/internal/runner"
)

const (
	startupTimeout = 2 * time.Minute
	callTimeout    = 7 * 24 * time.Hour
)

// thread starts or resumes a conversation. What it sets outranks the user's config.toml.
type thread struct {
	ID           string `json:"threadId,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
	Folder       string `json:"cwd"`
	Model        string `json:"model,omitempty"`
	Instructions string `json:"developerInstructions"`
	Sandbox      string `json:"sandbox"`
	Approvals    string `json:"approvalPolicy"`
	Reviewer     string `json:"approvalsReviewer"`
	Config       config `json:"config"`
}

type config struct {
	Server   server             `json:"mcp_servers.coppice"`
	Projects map[string]project `json:"projects"`
	// These would act without asking, or start agents and turns that Coppice does not know of.
	Shell      bool   `json:"features.shell_tool"`
	MultiAgent bool   `json:"features.multi_agent"`
	Agents     bool   `json:"agents.enabled"`
	Goals      bool   `json:"features.goals"`
	WebSearch  string `json:"web_search"`
}

type server struct {
	Command  string   `json:"command"`
	Args     []string `json:"args"`
	Enabled  bool     `json:"enabled"`
	Required bool     `json:"required"`
	Approval string   `json:"default_tools_approval_mode"`
	Startup  float64  `json:"startup_timeout_sec"`
	Call     float64  `json:"tool_timeout_sec"`
}

type project struct {
	Trust string `json:"trust_level"`
}

// Codex's newer models are not shown the tools of an MCP server until they look for them.
const aboutTools = `Your own shell tool is off. Run commands with the tool mcp__coppice__Bash, ` +
	`which takes {"command": "..."}. Read, Grep, Glob and the other tools that these instructions name have the same prefix. Edit files with apply_patch.`

func threadOf(t runner.Turn) thread {
	sandbox := "workspace-write"
	if t.ReadOnly {
		sandbox = "read-only"
	}
	return thread{
		ID: t.Conversation, ExcludeTurns: t.Conversation != "", Folder: t.Workspace.Dir(), Model: t.Model,
		Instructions: strings.TrimSpace(t.Instructions + "\n\n" + aboutTools),
		// Codex then asks about each edit, and asks us and not a model.
		Sandbox: sandbox, Approvals: "untrusted", Reviewer: "user",
		Config: config{
			WebSearch: "disabled",
			// Otherwise Codex obeys the worktree's .codex, which a model can write, and saves that trust in the user's file.
			Projects: map[string]project{t.Workspace.Dir(): {"untrusted"}},
			Server: server{
				Command: t.Tools.Command[0], Args: t.Tools.Command[1:], Enabled: true, Required: true, Approval: "approve",
				Startup: startupTimeout.Seconds(), Call: callTimeout.Seconds(),
			},
		},
	}
}
