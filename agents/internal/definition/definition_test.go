package definition

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"coppice/agents/internal/catalog"
	"coppice/agents/internal/plugin"
	"coppice/internal/gittest"
)

func loadFiles(t *testing.T, files map[string]string) ([]Definition, string) {
	t.Helper()
	dir := gittest.Folder(t, t.TempDir())
	for name, text := range files {
		dir.Write(name, text)
	}
	mod := plugin.Plugin{Name: "mod", Dir: filepath.Join(dir.Dir, "mod"), Agents: []string{filepath.Join(dir.Dir, "mod/agents")}}
	types, warnings := Load(catalog.Sources{Checkout: dir.Dir, UserDir: filepath.Join(dir.Dir, "user"), Plugins: []plugin.Plugin{mod}})
	return types, strings.ReplaceAll(fmt.Sprint(warnings), dir.Dir+"/", "")
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	const examples = "Use it after edits. Examples:\n<example>\nContext: A change is done\nuser: \"Review it\"\nassistant: \"I will: now\"\n</example>"
	long := strings.Repeat("Very long. ", 520) + "End."
	for header, want := range map[string]Definition{
		"description: Expert in: SQL, indexes\ntools: Read, Grep": {Description: "Expert in: SQL, indexes", Tools: []string{"Read", "Grep"}},
		"description: " + examples + "\nmodel: opus\ncolor: red":  {Description: examples, Model: "opus"},
		"description: " + long:                             {Description: long},
		"description: D\ntools: *":                         {},
		"description: D\ntools: All tools\nmodel: inherit": {},
		"description: D\ntools: []":                        {Tools: []string{}},
		"description: D\ntools: Task, BashOutput, KillShell, NotebookRead, LS, jira": {Tools: []string{"Agent", "TaskOutput", "TaskStop", "NotebookRead", "LS", "jira"}},
		"description: D\nmodel: Claude Sonnet 4.5":                                   {Model: "sonnet"},
		"description: D\nmodel: claude-opus-4-5[1m]":                                 {Model: "claude-opus-4-5"},
		"name: Vue.js_Expert\nversion: 1.0\ndescription: D\ntags:\n  - a\nauthor: A": {Name: "Vue.js_Expert"},
		`description: D
disallowedTools: [Bash(rm *), mcp__*]
permissionMode: manual
isolation: worktree
memory: project
background: true
maxTurns: 7
initialPrompt: First: look around
skills: [one, two]
mcpServers:
  - db
  - own: {command: serve, args: [--port, "1"]}
hooks:
  Stop: [{hooks: [{type: command, command: check, timeout: 5}]}]`: {
			DisallowedTools: []string{"Bash(rm *)", "mcp__*"}, PermissionMode: "default", Isolation: "worktree", Memory: "project",
			Background: true, MaxTurns: 7, InitialPrompt: "First: look around", Skills: []string{"one", "two"}, ServerNames: []string{"db"},
			MCPServers: []byte(`{"own":{"args":["--port","1"],"command":"serve"}}`),
			Hooks:      []byte(`{"Stop":[{"hooks":[{"command":"check","timeout":5,"type":"command"}]}]}`),
		},
	} {
		if want.Prompt = "The prompt.\n\n---\nMore."; want.Name == "" {
			want.Name = "file"
		}
		if want.Description == "" {
			want.Description = "D"
		}
		clean := "---\n" + header + "\n---\n\n" + want.Prompt + "\n"
		for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "\n" + strings.TrimSpace(clean)} {
			types, warnings := loadFiles(t, map[string]string{".claude/agents/file.md": text})
			if diff := cmp.Diff([]Definition{want}, types, cmpopts.IgnoreTypes(catalog.Origin{})); diff != "" || warnings != "[]" {
				t.Errorf("%.80q: %s%s", text, diff, warnings)
			}
		}
	}
}

func TestAFileThatCannotLoadIsNamedWithTheCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Just a prompt.":                                    "file.md:1: no frontmatter",
		"---\nname: a\n---":                                 "file.md:1: description: missing",
		"---\nname: a:b\ndescription: D\n---":               "file.md:2: name: ",
		"---\ndescription: D\npermissionMode: careful\n---": `file.md:3: permissionMode: "careful" is not one of`,
		"---\ndescription: D\ntools: Bash(git\n---":         "file.md:3: tools: ",
		"---\ndescription: D\nmcpServers: [[a]]\n---":       "file.md:3: mcpServers: ",
	} {
		if types, warnings := loadFiles(t, map[string]string{".claude/agents/file.md": text}); len(types) > 0 || !strings.Contains(warnings, want) {
			t.Errorf("%q: %d types, %s", text, len(types), warnings)
		}
	}
}

func TestPrecedence(t *testing.T) {
	t.Parallel()
	named := func(name, description string) string {
		return "---\nname: " + name + "\ndescription: " + description + "\n---\n"
	}
	types, warnings := loadFiles(t, map[string]string{
		".coppice/agents/1.md": named("a", "coppice"), ".claude/agents/2.md": named("a", "claude"),
		".claude/agents/z.md": named("b", "shallow"), ".claude/agents/team/deep/3.md": named("b", "deep"), ".claude/agents/README.md": "About.",
		"user/agents/4.md": named("b", "user"), "user/agents/sub/5.md": named("c", "user"), "mod/agents/sub/6.md": named("c", "plugin"),
	})
	var got []string
	for _, d := range types {
		got = append(got, fmt.Sprint(d.Name, " ", d.Description, " ", d.Repository))
	}
	if diff := cmp.Diff([]string{"a coppice true", "b shallow true", "c user false", "mod:sub:c plugin false"}, got); diff != "" {
		t.Error(diff)
	}
	if want := `[.claude/agents/team/deep/3.md: left out, since .claude/agents/z.md is also named "b"]`; warnings != want {
		t.Errorf("warnings: %s", warnings)
	}
}
