package plugin

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/gittest"
)

func TestLoadAll(t *testing.T) {
	t.Parallel()
	dir := gittest.Folder(t, t.TempDir())
	const in, manifest = "repo/.coppice/plugins/", "/.claude-plugin/plugin.json"
	for name, text := range map[string]string{
		"mine" + manifest:            "\uFEFF" + `{"name": "own", "agents": "./team", "mcpServers": {"inline": {}}}`,
		"mine/team/a.md":             "",
		"mine/.mcp.json":             `{"mcpServers": {"db": {}}}`,
		"repo/tools/named/README.md": "",
		in + "bare/hooks/hooks.json": `{"description": "D", "hooks": {"Stop": []}}`,
		in + "bare/.lsp.json":        `{"x": }`,
		in + "broken" + manifest:     "{\n  \"name\": \"a\",\n}",
		in + "escapes" + manifest:    `{"hooks": "../../settings.json"}`,
		in + "twin" + manifest:       `{"name": "own"}`,
	} {
		dir.Write(name, text)
	}
	at := func(name string) string { return filepath.Join(dir.Dir, name) }
	plugins, warnings := LoadAll([]string{at("mine"), at("repo/tools/named"), at("absent")}, at("repo"))
	var got strings.Builder
	for _, p := range plugins {
		fmt.Fprintf(&got, "%s %t %s %s %s\n", p.Name, p.Repository, p.Agents, p.Hooks, p.MCPServers)
	}
	want := `own false [mine/team] [] [{mine/.mcp.json {"db": {}}} {mine/.claude-plugin/plugin.json {"inline":{}}}]
named true [repo/tools/named/agents] [] []
bare true [repo/.coppice/plugins/bare/agents] [{repo/.coppice/plugins/bare/hooks/hooks.json {"Stop": []}}] []
`
	if got := strings.ReplaceAll(got.String(), dir.Dir+"/", ""); got != want {
		t.Errorf("got:\n%s", got)
	}
	for i, want := range []string{"absent: no such file", ".lsp.json: line 1: ", "plugin.json: line 3: ", "hooks: want a path inside the plugin", `is also named "own"`} {
		if len(warnings) != 5 || !strings.Contains(warnings[i].Error(), want) {
			t.Fatalf("no %q in %v", want, warnings)
		}
	}
}
