// Package definition loads users' agent types from their Markdown files.
// It reports what a file asks for; the caller decides what is granted.
package definition

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/frontmatter"
	"coppice/internal/lazy"
)

// Definition is an agent type. Fields that its file leaves out are zero.
type Definition struct {
	catalog.Origin
	// Name is "plugin:subfolder:name" in a plugin.
	Name, Description, Prompt string
	// Tools is nil for all tools and empty for none. Entries are as in rules, with current
	// names: "Read", "Agent(a, b)", "Bash(git *)", "mcp__server__*". Some may name no tool.
	Tools, DisallowedTools []string
	// Model is an alias, an id, another product's name for a model, or "" to inherit.
	Model string
	// Runner names what drives the agent, or is "" to inherit.
	Runner string
	// PermissionMode is default, acceptEdits, plan, dontAsk or bypassPermissions.
	PermissionMode string
	// Isolation is worktree or remote.
	Isolation string
	// Memory is user, project or local.
	Memory        string
	Background    bool
	MaxTurns      int
	InitialPrompt string
	// Paths names the folders of a sparse worktree.
	Paths []string
	// Skills names the skills to preload.
	Skills []string
	// ServerNames are MCP servers that are configured elsewhere.
	ServerNames []string
	// MCPServers maps names to entries, like the value of "mcpServers" in .mcp.json.
	MCPServers json.RawMessage
	// Hooks maps events to matchers, like the value of "hooks" in a settings file.
	Hooks json.RawMessage
}

var keys = frontmatter.Keys{
	Prose: []string{"description", "initialPrompt"},
	Other: []string{
		"name", "tools", "disallowedTools", "model", "runner", "permissionMode", "isolation", "memory",
		"background", "maxTurns", "paths", "skills", "mcpServers", "hooks", "color", "effort",
	},
}

var (
	validName   = lazy.Regexp(`^[^-:\pC][^:\pC]{0,127}$`)
	modeAliases = map[string]string{"manual": "default", "auto": "acceptEdits", "bypass": "bypassPermissions"}
)

func parse(file catalog.File, doc *frontmatter.Document) (Definition, error) {
	mode := doc.OneOf("permissionMode", "default", "acceptEdits", "plan", "dontAsk", "bypassPermissions", "bypass", "manual", "auto")
	d := Definition{
		Origin:          file.Origin,
		Name:            cmp.Or(doc.Word("name"), file.Stem()),
		Description:     doc.Text("description"),
		Prompt:          doc.Body,
		Tools:           catalog.CurrentTools(doc.List("tools")),
		DisallowedTools: catalog.CurrentTools(doc.List("disallowedTools")),
		Model:           catalog.Model(doc.Word("model")),
		Runner:          doc.Word("runner"),
		PermissionMode:  cmp.Or(modeAliases[mode], mode),
		Isolation:       doc.OneOf("isolation", "worktree", "remote"),
		Memory:          doc.OneOf("memory", "user", "project", "local"),
		Background:      doc.Bool("background"),
		MaxTurns:        doc.Count("maxTurns"),
		InitialPrompt:   doc.Text("initialPrompt"),
		Paths:           doc.List("paths"),
		Skills:          doc.List("skills"),
		Hooks:           doc.JSON("hooks"),
	}
	d.ServerNames, d.MCPServers = servers(doc)
	if slices.Contains(d.Tools, "*") || saysAll(d.Tools) {
		d.Tools = nil
	}
	if !validName().MatchString(d.Name) {
		doc.Reject("name", fmt.Sprintf(`%.40q may not start with "-", hold ":" or exceed 128 characters`, d.Name))
	}
	for _, dir := range d.Paths {
		if !filepath.IsLocal(dir) || strings.ContainsAny(dir, "*\n\x00") {
			doc.Reject("paths", fmt.Sprintf("%.40q is not a folder from the repository's root; globs are not allowed", dir))
		}
	}
	if d.Description == "" {
		doc.Reject("description", "missing; say when to use this agent")
	}
	if file.Plugin != "" {
		d.Name = strings.Join(slices.Concat([]string{file.Plugin}, file.Subfolders, []string{d.Name}), ":")
		d.Prompt = strings.ReplaceAll(d.Prompt, "${CLAUDE_PLUGIN_ROOT}", file.PluginDir)
	}
	return d, doc.Err()
}

func saysAll(tools []string) bool {
	return slices.Contains([]string{"all", "all tools", "inherit"}, strings.ToLower(strings.Join(tools, " ")))
}

// servers reads a list of names and {name: entry} maps, or one of either.
func servers(doc *frontmatter.Document) (names []string, inline json.RawMessage) {
	raw := doc.JSON("mcpServers")
	var items []json.RawMessage
	if raw != nil && json.Unmarshal(raw, &items) != nil {
		items = append(items, raw)
	}
	entries := map[string]json.RawMessage{}
	for _, item := range items {
		var text string
		if json.Unmarshal(item, &text) == nil {
			names = append(names, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
		} else if json.Unmarshal(item, &entries) != nil {
			doc.Reject("mcpServers", "want servers' names, or names with their settings")
		}
	}
	if len(entries) == 0 {
		return names, nil
	}
	inline, err := json.Marshal(entries)
	if err != nil {
		doc.Reject("mcpServers", err.Error())
	}
	return names, inline
}
