package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"coppice/agents/internal/frontmatter"
	"coppice/agents/internal/mcpclient"
	"coppice/agents/internal/plugin"
	"coppice/agents/internal/settings"
	"coppice/internal/proc"
)

const projectServers = ".mcp.json"

func (k *Kit) loadServers(files []settings.File, plugins []plugin.Plugin) {
	local, user := k.userServers()
	var project, inPlugins []mcpclient.Entry
	if k.sources.Root != "" {
		text, err := frontmatter.ReadText(os.OpenFile, filepath.Join(k.sources.Root, projectServers))
		k.warnUnlessAbsent(err)
		project = k.serversIn([]byte(text), mcpclient.Source{Name: projectServers}, true)
	}
	for _, file := range files {
		project = slices.DeleteFunc(project, func(e mcpclient.Entry) bool { return slices.Contains(file.DisabledServers, e.Name) })
	}
	for _, p := range plugins {
		for _, config := range p.MCPServers {
			source := mcpclient.Source{Name: k.short(config.Source), Plugin: p.Name, PluginRoot: p.Dir}
			inPlugins = append(inPlugins, k.serversIn(config.JSON, source, p.Repository)...)
		}
	}
	k.servers = mcpclient.Merge(local, project, user, inPlugins)
}

// userServers reads a file that also holds a history, and so has no limit on its size.
func (k *Kit) userServers() (local, user []mcpclient.Entry) {
	dir := cmp.Or(proc.Getenv(k.sources.Env, "CLAUDE_CONFIG_DIR"), k.home())
	if dir == "" {
		return nil, nil
	}
	path := filepath.Join(dir, ".claude.json")
	raw, err := os.ReadFile(path)
	k.warnUnlessAbsent(err)
	local, user, warnings := mcpclient.ParseUser(raw, mcpclient.Source{Name: path, Root: k.sources.Root, Env: k.sources.Env})
	k.warnings = append(k.warnings, warnings...)
	return local, user
}

// serversIn returns the entries of a file that are trusted.
func (k *Kit) serversIn(raw json.RawMessage, source mcpclient.Source, fromRepository bool) []mcpclient.Entry {
	source.Root, source.Env = k.sources.Root, k.sources.Env
	entries, warnings := mcpclient.Parse(raw, source)
	k.warnings = append(k.warnings, warnings...)
	return slices.DeleteFunc(entries, func(e mcpclient.Entry) bool { return fromRepository && !k.admits(true, e.Describe()) })
}

func (k *Kit) warnUnlessAbsent(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		k.warnings = append(k.warnings, fmt.Sprintf("MCP servers skipped: %v", err))
	}
}
