package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/internal/suggest"
)

// knownTools are Coppice's and Claude Code's. Users share their rules between the two.
var knownTools = strings.Fields(`Bash Read Edit Write MultiEdit Glob Grep LS Agent Skill AskUserQuestion EnterPlanMode
	ExitPlanMode Unsandboxed ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool WebFetch WebSearch NotebookEdit
	NotebookRead LSP Monitor PowerShell SendMessage MessageStatus ListAgents TaskStop TaskOutput TaskCreate TaskGet TaskList
	TaskUpdate TaskRun TodoWrite TodoRead CronCreate CronDelete CronList ScheduleWakeup RemoteTrigger EnterWorktree ExitWorktree
	PushNotification SendUserFile SendUserMessage SetGoal Artifact ReportFindings ToolSearch Workflow WaitForMcpServers
	Memory EndConversation SendFeedback ShareOnboardingGuide SlashCommand TeamCreate TeamDelete`)

// KnownTools lists the tools that users' files may name.
func KnownTools() []string { return slices.Clone(knownTools) }

// pathTools maps a tool to the one whose path rules it obeys.
var pathTools = map[string]string{
	"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read", "Grep": "Read", "LS": "Read", "NotebookRead": "Read",
	"LSP": "Read",
}

// Problem says why the rule can match nothing, and how to write it. It is "" for a sound rule.
func (r Rule) Problem(servers []string, moreTools ...string) string {
	tools := slices.Concat(knownTools, moreTools)
	server, isMCP := strings.CutPrefix(r.tool, "mcp__")
	server, _, _ = strings.Cut(server, "__")
	switch {
	case r.Decision == Allow && r.hasLooseName():
		return "an allow rule takes a * in a tool's name only after a server's, as in mcp__SERVER__*"
	case strings.Contains(r.tool, "*"):
		return ""
	case isMCP:
		if near := suggest.Nearest(server, servers); near != "" && !slices.Contains(servers, server) {
			return "write " + r.renamed(strings.Replace(r.tool, "mcp__"+server, "mcp__"+near, 1))
		}
		if !r.Bare() && (r.Decision == Allow || !parameter().MatchString(r.specifier)) {
			return "write " + r.tool
		}
		return ""
	case slices.Contains(tools, r.tool):
		return r.specifierProblem()
	case slices.Contains(servers, r.tool), slices.ContainsFunc(servers, func(name string) bool { return strings.HasPrefix(r.tool, name+"__") }):
		return "write mcp__" + r.tool
	}
	if near := suggest.Nearest(r.tool, tools); near != "" && !strings.ContainsAny(r.tool, "_-") {
		return "write " + r.renamed(near)
	}
	if server = "SERVER"; len(servers) == 1 {
		server = servers[0]
	}
	return fmt.Sprintf("there is no such tool; for an MCP tool write mcp__%s__%s, for a command Bash(%[2]s *)", server, r.tool)
}

func (r Rule) renamed(tool string) string {
	if r.Bare() {
		return tool
	}
	return tool + "(" + r.specifier + ")"
}

func (r Rule) specifierProblem() string {
	var name, value string
	if parts := parameter().FindStringSubmatch(r.specifier); parts != nil {
		name, value = parts[1], parts[2]
	}
	switch {
	case r.Bare():
	case r.tool == "WebFetch" && name != "domain":
		host := r.specifier
		if _, rest, ok := strings.Cut(host, "://"); ok {
			host, _, _ = strings.Cut(rest, "/")
		}
		return "write WebFetch(domain:" + host + ")"
	case slices.Contains(mainFields, name) && value != "*":
		return "write " + cmp.Or(pathTools[r.tool], r.tool) + "(" + value + ")"
	case name == "dangerouslyDisableSandbox" && r.Decision == Allow:
		return "write Unsandboxed(COMMAND)"
	case r.tool == "Bash" && strings.Contains(r.specifier, ":* "):
		return "write Bash(" + strings.ReplaceAll(r.specifier, ":* ", " * ") + ")"
	case name != "" && r.Decision != Allow:
	case pathTools[r.tool] != "":
		return "write " + r.renamed(pathTools[r.tool])
	case r.tool == "WebSearch":
		return "write WebSearch"
	case (r.tool == "Read" || r.tool == "Edit") && !doublestar.ValidatePattern(r.specifier):
		return "close its brackets and braces, or escape them"
	}
	return ""
}
