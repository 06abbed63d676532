// Package clients connects users' own agent programs to Coppice: for good through
// their settings files, or for one session through their flags.
package clients

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"coppice/internal/proc"
)

// Client is a program that Coppice knows how to connect.
type Client struct {
	Name, Title string
	// Then is what the user has to do in the program, once the files are written.
	Then  string
	files []file
	flags func(executable, dir string) []string
}

type file struct {
	path string
	// add returns text with what it lacks. Lines end in \n or \r\n, and there is no byte order mark.
	add func(text string) (string, error)
}

// All lists the known programs. The server needs the variables in keys, beyond the usual ones.
func All(keys ...string) []Client {
	codex := codexServer{slices.Clone(forwarded)}
	for _, key := range keys {
		if !slices.Contains(codex.variables, key) {
			codex.variables = append(codex.variables, key)
		}
	}
	return []Client{{
		Name: "claude", Title: "Claude Code", Then: "approve the coppice server when it asks",
		files: []file{{".mcp.json", addServer}, {".claude/settings.json", addHooks}}, flags: claudeFlags,
	}, {
		Name: "codex", Title: "Codex", Then: "trust the project, and the hooks under /hooks",
		files: []file{{".codex/config.toml", codex.add}, {".codex/hooks.json", addHooks}}, flags: codex.flags,
	}}
}

// Find returns the client of a name.
func Find(name string, keys ...string) (Client, bool) {
	i := slices.IndexFunc(All(), func(c Client) bool { return c.Name == name })
	if i < 0 {
		return Client{}, false
	}
	return All(keys...)[i], true
}

// Connect returns a command line with the MCP server and the mail hook added, if it starts a known program.
func Connect(command []string, executable, dir string, keys ...string) []string {
	client, known := Find(filepath.Base(command[0]), keys...)
	if !known {
		return command
	}
	flags := client.flags(executable, dir)
	if CannotAsk(command) {
		flags = append(flags, "-c", `mcp_servers.coppice.default_tools_approval_mode="approve"`, "-c", "mcp_servers.coppice.required=true")
	}
	return slices.Concat(command[:1], flags, command[1:])
}

// CannotAsk reports whether a command is `codex exec`, which cancels each call that it would ask about.
func CannotAsk(command []string) bool {
	return filepath.Base(command[0]) == "codex" && (slices.Contains(command, "exec") || slices.Index(command, "e") == 1)
}

// hookEvents are the moments at which both programs let a hook add to the conversation.
var hookEvents = []string{"UserPromptSubmit", "PostToolUse", "Stop"}

// forwarded are the variables that the server always needs.
var forwarded = []string{"COPPICE_SESSION", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL",
	"XDG_CONFIG_HOME", "XDG_STATE_HOME"}

type server struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

type hookGroup struct {
	Hooks []hook `json:"hooks"`
}

type hook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
}

func groupOf(command string) hookGroup { return hookGroup{[]hook{{"command", command}}} }

func claudeFlags(executable, dir string) []string {
	hooks := map[string][]hookGroup{}
	for _, event := range hookEvents {
		hooks[event] = []hookGroup{groupOf(hookCommand(executable))}
	}
	return []string{ // the first takes any number of values, so it must not come last
		"--mcp-config", `{"mcpServers":{"coppice":` + encode(server{executable, []string{"mcp", "-C", dir}}) + `}}`,
		"--settings", `{"hooks":` + encode(hooks) + `}`,
	}
}

// codexServer is Coppice's entry for Codex, which passes on only the variables that it names.
type codexServer struct{ variables []string }

func (s codexServer) flags(executable, dir string) []string {
	flags := []string{
		"-c", "mcp_servers.coppice.command=" + encode(executable),
		"-c", "mcp_servers.coppice.args=" + encode([]string{"mcp", "-C", dir}),
		"-c", "mcp_servers.coppice.env_vars=" + encode(s.variables),
	}
	for _, event := range hookEvents {
		flags = append(flags, "-c", fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s}]}]`, event, encode(hookCommand(executable))))
	}
	return flags
}

// hookCommand is the same for all sessions, since Codex asks about each new one.
func hookCommand(executable string) string {
	return proc.Quote(executable) + " hook"
}

// encode returns JSON, which for strings and their lists is also TOML.
func encode[T any](value T) string {
	text, _ := json.Marshal(value) // all are made of strings
	return string(text)
}
