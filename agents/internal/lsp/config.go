// Package lsp gives agents the answers and diagnostics of language servers.
//
// One Pool bounds the servers of all agents. A Session holds those of one agent, in its worktree.
package lsp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"coppice/agents/internal/hook"
	"coppice/agents/internal/jsonfile"
	"coppice/internal/proc"
)

// Config says how to start one server, as an entry of a plugin's .lsp.json does.
type Config struct {
	Name    string            `json:"-"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	// Languages maps extensions, with their dots, to the protocol's names of languages.
	Languages map[string]string `json:"extensionToLanguage"`
	Options   json.RawMessage   `json:"initializationOptions"`
	Settings  json.RawMessage   `json:"settings"`
}

// usual are the servers that need no configuration.
func usual() []Config {
	return []Config{
		{Command: "gopls", Languages: map[string]string{".go": "go"}},
		{Command: "rust-analyzer", Languages: map[string]string{".rs": "rust"}},
		{Command: "pyright-langserver", Args: []string{"--stdio"}, Languages: map[string]string{".py": "python", ".pyi": "python"}},
		{Command: "typescript-language-server", Args: []string{"--stdio"}, Languages: map[string]string{
			".ts": "typescript", ".mts": "typescript", ".tsx": "typescriptreact", ".js": "javascript", ".mjs": "javascript", ".jsx": "javascriptreact",
		}},
		// Its index would be written into the worktree, and land.
		{Command: "clangd", Args: []string{"--background-index=false"}, Languages: map[string]string{
			".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp",
		}},
	}
}

// choose returns the server for a file: the first configured one, or else a usual one that is installed.
func choose(configured []Config, env []string, path string) (Config, error) {
	extension := filepath.Ext(path)
	serves := func(c Config) bool { return c.Languages[extension] != "" }
	if i := slices.IndexFunc(configured, serves); i >= 0 {
		return configured[i], nil
	}
	known := usual()
	i := slices.IndexFunc(known, serves)
	if i < 0 {
		return Config{}, fmt.Errorf("no language server is set up for %q files; use Grep", extension)
	}
	known[i].Name = known[i].Command
	if _, err := proc.LookPath(known[i].Command, env); err != nil {
		return Config{}, fmt.Errorf("%w; use Grep", err)
	}
	return known[i], nil
}

// Parse reads the servers of the plugin in a folder. One that cannot be used is left out, with a warning.
func Parse(raw json.RawMessage, pluginName, pluginDir string) (configs []Config, warnings []error) {
	var entries map[string]json.RawMessage
	if json.Unmarshal(raw, &entries) != nil {
		return nil, []error{errors.New("want an object of language servers")}
	}
	const variable = "${CLAUDE_PLUGIN_ROOT}"
	quotedDir, _ := json.Marshal(pluginDir) // text always has an encoding
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		c := Config{Name: pluginName + ":" + name}
		err := jsonfile.Decode([]byte(strings.ReplaceAll(string(entries[name]), variable, string(quotedDir[1:len(quotedDir)-1]))), &c)
		undotted := func(extension string) bool { return !strings.HasPrefix(extension, ".") }
		if err == nil && (c.Command == "" || len(c.Languages) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(c.Languages)), undotted)) {
			err = errors.New(`it needs a command, and an extensionToLanguage such as {".go": "go"}`)
		}
		if err != nil {
			warnings = append(warnings, fmt.Errorf("the language server %q is left out: %w", name, err))
		} else {
			configs = append(configs, c)
		}
	}
	return configs, warnings
}

// Argv returns the command with its arguments.
func (c Config) Argv() []string { return append([]string{c.Command}, c.Args...) }

func (c Config) variables() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		pairs = append(pairs, name+"="+c.Env[name])
	}
	return pairs
}

// Describe returns one line for a person to trust. It changes whenever the entry does, or a file under root that it names.
func (c Config) Describe(root string) string {
	line := fmt.Sprintf("language server %s runs %q", c.Name, strings.Join(c.Argv(), " "))
	if len(c.Env) > 0 {
		line += fmt.Sprintf(" with %q", c.variables())
	}
	definition, _ := json.Marshal(c) // it was decoded from JSON
	return line + " " + hook.Fingerprint(definition, root, slices.Concat(c.Argv(), c.variables()))
}
