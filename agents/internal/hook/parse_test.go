package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/gittest"
)

var builtIn = []string{"Bash", "Edit", "MultiEdit", "Write", "Agent", "TaskStop"}

func config(event Event, matcher string, handlers ...string) string {
	return `{"` + string(event) + `":[{"matcher":` + string(encode(matcher)) + `,"hooks":[` + strings.Join(handlers, ",") + `]}]}`
}

func command(script string, more ...string) string {
	return `{` + strings.Join(append(more, `"type":"command","command":`+string(encode(script))), ",") + `}`
}

func parse(t *testing.T, raw string, source Source) Set {
	t.Helper()
	set, warnings := Parse([]byte(raw), source)
	if len(warnings) > 0 || len(set) == 0 {
		t.Fatalf("%d handlers, warnings %q", len(set), warnings)
	}
	return set
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	gittest.WriteProgram(t, path, text)
}

func TestParse(t *testing.T) {
	t.Parallel()
	ok := command("true")
	for _, c := range []struct {
		raw, warning string
		kept         int
	}{
		{"", "", 0},
		{"null", "", 0},
		{"\ufeff" + `{"description":"d","hooks":` + config(Stop, "(ignored", ok) + `}`, "", 1},
		{"[]", "must be an object", 0},
		{`{"Stop":{}}`, "expected a list", 0},
		{`{"Stop":[` + ok + `]}`, `"hooks": […]`, 0},
		{config("PreTooluse", "", ok), "did you mean PreToolUse?", 0},
		{config("WorktreeCreate", "", ok), "does not happen", 0},
		{config(Stop, "", `{"type":"prompt"}`, ok), `"prompt" is not supported`, 1},
		{config(Stop, "", command(" ")), "no command", 0},
		{config(Stop, "", `{"type":"http","url":"file:///x"}`), "http://", 0},
		{config(Stop, "", command("x", `"timeout":"soon"`)), "timeout", 0},
		{config(Stop, "", command("x", `"onFailure":"deny"`)), "continue or block", 0},
		{config(Stop, "", command("x", `"if":"Bash"`)), "only to tool calls", 0},
		{config(PreToolUse, "^(?!Read)", ok), "RE2", 0},
		{config(PreToolUse, "mcp__srv", ok), "mcp__srv__.*", 1},
		{config(PreToolUse, "Bash(git *)", ok), `under "if"`, 1},
		{config(PreToolUse, "bash", ok), "did you mean Bash?", 1},
		{config(PreToolUse, "Task|mcp__a__b", ok), "", 1},
		{config(SessionStart, "clear", ok), "only ever startup", 1},
	} {
		set, warnings := Parse([]byte(c.raw), Source{Name: "file", Tools: builtIn})
		got := strings.Join(warnings, "\n")
		if len(set) != c.kept || !strings.Contains(got, c.warning) || (c.warning != "") != strings.HasPrefix(got, "file: ") {
			t.Errorf("%s: kept %d and warned %q, want %d and %q", c.raw, len(set), got, c.kept, c.warning)
		}
	}
}

func TestMatchers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		matcher, tool string
		want          bool
	}{
		{"", "Bash", true}, {"*", "Bash", true}, {"Bash", "BashOutput", false},
		{"Edit|Write", "Write", true}, {"Edit, Write", "Write", true}, {"Edit", "NotebookEdit", false},
		{"Edit", "MultiEdit", true}, {"Task", "Agent", true}, {"^KillShell$", "TaskStop", true},
		{"Edit.*", "NotebookEdit", true}, {"mcp__a__.*", "mcp__a__b", true}, {"mcp__a__.*", "mcp__c__b", false},
	} {
		set := parse(t, config(PreToolUse, c.matcher, command("true")), Source{})
		if got := len(set.matching(Host{}, Input{Event: PreToolUse, Call: Call{Tool: c.tool}})) == 1; got != c.want {
			t.Errorf("%q on %s = %v", c.matcher, c.tool, got)
		}
	}
}

func TestStopOfAnAgentTypeCoversSubagentStop(t *testing.T) {
	t.Parallel()
	for _, agent := range []bool{true, false} {
		if set := parse(t, config(Stop, "", command("true")), Source{Agent: agent}); set.Has(SubagentStop) != agent || !set.Has(Stop) {
			t.Errorf("wrong events with Agent = %v", agent)
		}
	}
}

func TestTrustLineFollowsNamedFiles(t *testing.T) {
	t.Parallel()
	for handler, follows := range map[string]bool{
		command(`"$CLAUDE_PROJECT_DIR"/p/x.sh`):                  true,
		command(`sh "${CLAUDE_PLUGIN_ROOT}/x.sh" --fast`):        true,
		command("true\n./p/x.sh;true"):                           true,
		command(`bash -c 'cd . && p/x.sh'`):                      true,
		command(`"$(git rev-parse --show-toplevel)/p/x.sh"`):     true,
		command(`sh < p/x.sh`):                                   true,
		command(`lint --config=p/x.sh`):                          true,
		command(`p/x.sh "unclosed`):                              true,
		command(`cat <(p/x.sh)`):                                 true,
		command(`sh`, `"args":["${CLAUDE_PLUGIN_ROOT}/x.sh"]`):   true,
		command(`date >> "$CLAUDE_PROJECT_DIR/p/x.sh"; ls . p/`): false,
	} {
		root := filepath.Join(t.TempDir(), "my repo")
		h := parse(t, config(Stop, "", handler), Source{Root: root, PluginRoot: filepath.Join(root, "p")})[0]
		write(t, root, "p/x.sh", "one")
		before := h.Describe()
		write(t, root, "p/x.sh", "two")
		if (h.Describe() != before) != follows || strings.Contains(before, "\n") {
			t.Errorf("%s: %s became %s", handler, before, h.Describe())
		}
	}
}

func TestTrustLinesDiffer(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, raw := range []string{
		config(Stop, "", command("a b")), config(Stop, "", command("a", `"args":["b"]`)),
		config(Stop, "", command("a b", `"async":true`)), config(PreToolUse, "", command("a b")),
		config(PreToolUse, "Bash", command("a b")), config(PreToolUse, "Bash", command("a b", `"if":"Bash(x)"`)),
		config(Stop, "", `{"type":"http","url":"http://127.0.0.1"}`),
		config(Stop, "", `{"type":"http","url":"http://127.0.0.1","headers":{"A":"b"}}`),
	} {
		line := parse(t, raw, Source{})[0].Describe()
		if seen[line] {
			t.Errorf("%s repeats the line %s", raw, line)
		}
		seen[line] = true
	}
}
