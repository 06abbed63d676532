// Package plugin reads a folder in Claude Code's plugin layout.
package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/frontmatter"
	"coppice/agents/internal/jsonfile"
	"coppice/internal/lazy"
)

// Plugin says where a plugin's parts are. All paths are absolute.
type Plugin struct {
	Name string
	Dir  string // ${CLAUDE_PLUGIN_ROOT}
	// Repository is true if the plugin is part of the repository's files.
	Repository bool
	// Agents, Skills and Commands are files and folders, for packages definition and skill.
	Agents, Skills, Commands []string
	// Hooks each map events to matchers, like the value of "hooks" in a settings file.
	Hooks []Config
	// MCPServers each map names to entries, like the value of "mcpServers" in .mcp.json.
	MCPServers []Config
	// LSPServers each map names to entries, like .lsp.json.
	LSPServers []Config
}

// Config is a JSON object and the file that holds it. Variables in it are not expanded.
type Config struct {
	Source string
	JSON   json.RawMessage
}

// LoadAll returns the plugins in the folders that the user named, then those in the checkout's
// .coppice/plugins, and why any was left out. Of two with one name, the first wins.
func LoadAll(named []string, checkout string) (plugins []Plugin, warnings []error) {
	add := func(dir string, repository bool) {
		p, skipped, err := load(dir)
		p.Repository = repository
		same := slices.IndexFunc(plugins, func(other Plugin) bool { return other.Name == p.Name })
		switch {
		case err != nil:
			warnings = append(warnings, fmt.Errorf("a mod is left out: %w", err))
		case same < 0:
			plugins, warnings = append(plugins, p), append(warnings, skipped...)
		case plugins[same].Dir != p.Dir:
			warnings = append(warnings, fmt.Errorf("%s: left out, since %s is also named %q", dir, plugins[same].Dir, p.Name))
		}
	}
	for _, dir := range named {
		add(dir, within(checkout, dir))
	}
	if checkout == "" {
		return plugins, warnings
	}
	parent := filepath.Join(checkout, ".coppice", "plugins")
	entries, err := os.ReadDir(parent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		warnings = append(warnings, err)
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			add(filepath.Join(parent, entry.Name()), true)
		}
	}
	return plugins, warnings
}

// within reports whether dir is in the checkout, as it is spelled or once links are resolved.
func within(checkout, dir string) bool {
	for _, resolve := range []func(string) (string, error){filepath.Abs, filepath.EvalSymlinks} {
		parent, parentErr := resolve(checkout)
		child, childErr := resolve(dir)
		rel, err := filepath.Rel(parent, child)
		if checkout != "" && errors.Join(parentErr, childErr, err) == nil && filepath.IsLocal(rel) {
			return true
		}
	}
	return false
}

var validName = lazy.Regexp(`^[\pL\pN_][\pL\pN_. -]{0,63}$`)

// load fails for a mistake in the manifest. One in another file costs only that file.
func load(dir string) (_ Plugin, skipped []error, _ error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Plugin{}, nil, err
	}
	if _, err := os.ReadDir(dir); err != nil {
		return Plugin{}, nil, err
	}
	m := manifest{dir: dir, path: filepath.Join(dir, ".claude-plugin", "plugin.json")}
	if m.fields, err = readObject(m.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Plugin{}, nil, err
	}
	p := Plugin{
		Name: cmp.Or(m.name(), filepath.Base(dir)), Dir: dir,
		Agents: m.pathsOr("agents"), Commands: m.pathsOr("commands"),
		Skills:     append(m.paths("skills"), filepath.Join(dir, "skills")),
		Hooks:      m.configs("hooks", "hooks/hooks.json"),
		MCPServers: m.configs("mcpServers", ".mcp.json"),
		LSPServers: m.configs("lspServers", ".lsp.json"),
	}
	if !validName().MatchString(p.Name) {
		m.reject("name", fmt.Errorf("%.70q must be at most 64 letters, digits, dots and hyphens", p.Name))
	}
	return p, m.skipped, m.err
}

func readObject(path string) (map[string]json.RawMessage, error) {
	text, err := frontmatter.ReadText(os.OpenFile, path)
	if err != nil {
		return nil, err
	}
	var object map[string]json.RawMessage
	if err := jsonfile.Decode([]byte(text), &object); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return object, nil
}
