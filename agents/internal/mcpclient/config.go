// Package mcpclient gives agents the tools and resources of users' MCP servers.
//
// Parse each source and Merge the entries. One Pool owns the servers for all
// agents, and Pool.Select gives an agent its Set of them.
package mcpclient

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"coppice/agents/internal/jsonfile"
)

// Source says where entries were written.
type Source struct {
	// Name appears in warnings and trust lines, such as ".mcp.json".
	Name string
	// Root is the user's checkout, and ${CLAUDE_PROJECT_DIR}.
	Root string
	// Plugin and PluginRoot are the name and folder of the plugin that brings the entries, if one does.
	Plugin, PluginRoot string
	// Env is where ${VAR} is looked up.
	Env []string
}

type object map[string]json.RawMessage

// Parse reads a .mcp.json, or the bare object of servers that plugins may use.
// Here and in ParseUser, whatever cannot be used is left out with a warning.
func Parse(raw []byte, source Source) (entries []Entry, warnings []string) {
	p := parser{source: source}
	servers := p.object(raw)
	if wrapped, ok := servers["mcpServers"]; ok {
		servers = p.object(wrapped)
	}
	return p.entries(servers), p.warnings
}

// ParseUser reads ~/.claude.json: the servers kept for source.Root alone, and those for every project.
func ParseUser(raw []byte, source Source) (local, user []Entry, warnings []string) {
	p := parser{source: source}
	// The file can hold megabytes of history, and every command reads it. So only a broken one is decoded, for its warning.
	if raw = bytes.TrimPrefix(raw, []byte("\ufeff")); !gjson.ValidBytes(raw) {
		p.object(raw)
		return nil, nil, p.warnings
	}
	at := func(path string) []Entry { return p.entries(p.object([]byte(gjson.GetBytes(raw, path).Raw))) }
	local, user = at("projects."+gjson.Escape(source.Root)+".mcpServers"), at("mcpServers")
	return local, user, p.warnings
}

// Merge keeps the first entry of each name. Give it the lists by precedence:
// an agent's own, local, project, user, plugins.
func Merge(lists ...[]Entry) []Entry {
	var merged []Entry
	for _, entry := range slices.Concat(lists...) {
		if !slices.ContainsFunc(merged, func(e Entry) bool { return e.Name == entry.Name }) {
			merged = append(merged, entry)
		}
	}
	slices.SortFunc(merged, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return merged
}

type parser struct {
	source   Source
	warnings []string
}

func (p *parser) warn(text string) { p.warnings = append(p.warnings, p.source.Name+": "+text) }

func (p *parser) object(raw []byte) object {
	raw = bytes.TrimPrefix(raw, []byte("\ufeff"))
	var o object
	if err := jsonfile.Decode(raw, &o); err != nil && len(bytes.TrimSpace(raw)) > 0 {
		p.warn("MCP servers skipped: " + err.Error())
	}
	return o
}

func (p *parser) entries(servers object) []Entry {
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		entry, notes, err := newEntry(name, servers[name], p.source)
		if entry.isCoppice() {
			continue
		}
		for _, note := range notes {
			p.warn(fmt.Sprintf("MCP server %q: %s", name, note))
		}
		if err != nil {
			p.warn(fmt.Sprintf("MCP server %q skipped: %v", name, err))
			continue
		}
		entries = append(entries, entry)
	}
	return entries
}

// isCoppice reports whether the entry is the one that makes a user's program a
// session. An agent has those tools under its own name and authority already.
func (e Entry) isCoppice() bool {
	return filepath.Base(e.expanded.Command) == "coppice" && slices.Contains(e.expanded.Args, "mcp")
}
