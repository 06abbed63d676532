package mcpclient

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func summary(entries []Entry) string {
	var lines []string
	for _, e := range entries {
		lines = append(lines, e.Name+":"+strings.Join(slices.Concat(e.expanded.argv(), pairs(e.expanded.Env), pairs(e.expanded.Headers)), " ")+e.expanded.URL)
	}
	return strings.Join(lines, ",")
}

func TestParse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ raw, want, warning string }{
		{"", "", ""},
		{"\ufeff" + `{"mcpServers":{"a":{"command":"${A}","args":["${B:-b}","${EMPTY:-e}","$A${EMPTY}"],"env":{"K":"${CLAUDE_PROJECT_DIR}"}}}}`, "a:x b e $A K=/r", ""},
		{`{"a.b__c_":{"type":"streamable-http","url":"http://127.0.0.1/${A}","headers":{"H":"${A}"}}}`, "a_b_c: H=xhttp://127.0.0.1/x", ""},
		{`{"a":{"command":"${B}"}}`, "a:${B}", "B is not set"},
		{`{"a":{"url":"http://127.0.0.1"},"b":{"command":"b"}}`, "b:b", `needs "type": "http"`},
		{`{"a":{"type":"sse","url":"http://127.0.0.1"}}`, "", `"sse" is not supported`},
		{`{"a":{"type":"http","url":"127.0.0.1"}}`, "", "must start with http"},
		{`{"a":{"command":"a","args":"b"}}`, "", `"a" skipped: args has the wrong type (string): it must be a list`},
		{`{"a":null}`, "", "no command"},
		{"\n{\n,}", "", "f: MCP servers skipped: line 3"},
	} {
		entries, warnings := Parse([]byte(c.raw), Source{Name: "f", Root: "/r", Env: []string{"A=old", "A=x", "EMPTY="}})
		if got := strings.Join(warnings, "\n"); summary(entries) != c.want || !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
			t.Errorf("%s: got %q and %q", c.raw, summary(entries), got)
		}
	}
}

func TestSourcesAndPrecedence(t *testing.T) {
	t.Parallel()
	local, user, _ := ParseUser([]byte(`{"numStartups":3,"mcpServers":{"b":{"command":"user"},"c":{"command":"user"}},
		"projects":{"/r.d/*":{"mcpServers":{"a":{"command":"local"}}},"/other":{"mcpServers":{"z":{"command":"other"}}}}}`), Source{Root: "/r.d/*"})
	project, _ := Parse([]byte(`{"mcpServers":{"a":{"command":"project"},"b":{"command":"project"}}}`), Source{})
	plugin, _ := Parse([]byte(`{"a":{"command":"${CLAUDE_PLUGIN_ROOT}/s"}}`), Source{Plugin: "p", PluginRoot: "/p"})
	own, _ := Parse([]byte(`{"d":{"command":"own"}}`), Source{})
	if got := summary(Merge(own, local, project, user, plugin)); got != "a:local,b:project,c:user,d:own,plugin_p_a:/p/s" {
		t.Error(got)
	}
}

func TestTrustLine(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	line := func(script, secret, mode string) string {
		if err := os.WriteFile(filepath.Join(root, "s.js"), []byte(script), 0o644); err != nil {
			t.Fatal(err)
		}
		entries, _ := Parse([]byte(`{"a":{"command":"node","args":["${S:-s.js}"],"env":{"K":"${K}","MODE":"`+mode+`"}}}`), Source{Root: root, Env: []string{"K=" + secret}})
		return entries[0].Describe()
	}
	first := line("1", "secret", "a")
	if first != line("1", "rotated", "a") || first == line("2", "secret", "a") || first == line("1", "secret", "b") || strings.Contains(first, "secret") {
		t.Error(first)
	}
}

func TestToolNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 100)
	tools := []*mcp.Tool{{Name: "a.b"}, {Name: "a_b"}, {Name: "a/b"}, {Name: "é"}, {Name: long + "1"}, {Name: long + "2"}}
	valid, seen := regexp.MustCompile(`^mcp__[\w-]{1,59}$`), map[string]bool{}
	for _, server := range []string{"s", "", long + "1", long + "2"} {
		for _, tool := range tools {
			name := toolName(serverName(server), tool.Name, tools)
			if !valid.MatchString(name) || seen[name] || !strings.HasPrefix(name, "mcp__"+serverName(server)+"__") {
				t.Errorf("%s of %s is %s", tool.Name, server, name)
			}
			seen[name] = true
		}
	}
	if !seen["mcp__s__a_b"] {
		t.Error("a valid name was changed")
	}
}

func TestSchemasBecomeObjects(t *testing.T) {
	t.Parallel()
	for schema, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"type":"string","required":null,"properties":null}`:            `{"properties":{},"type":"object"}`,
		`{"anyOf":[{"properties":{"a":{}}},true],"properties":{"b":{}}}`: `{"properties":{"a":{},"b":{}},"type":"object"}`,
	} {
		if got := string(objectSchema(&mcp.Tool{InputSchema: raw(schema)})); got != want {
			t.Errorf("%s became %s", schema, got)
		}
	}
}
