package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

// onlyAdds reports whether before is after with some bytes left out.
func onlyAdds(before, after string) bool {
	for i := range len(after) {
		before = strings.TrimPrefix(before, after[i:i+1])
	}
	return before == ""
}

func TestFilesKeepEveryByte(t *testing.T) {
	claude, _ := Find("claude")
	codex, _ := Find("codex")
	for f, texts := range map[*file][]string{
		&claude.files[0]: {"", "{}", ` {"mcpServers":{}} `, "\n{\n    \"mcpServers\": {\n        \"é\": {\"command\": \"}\"}\n    }\n}"},
		&claude.files[1]: {"{\n}\n", `{"hooks":{"Stop":[]}}`, "{\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"mine\"}]}]}, \"z\": 1.0\n}\n"},
		&codex.files[0]:  {"", "# only a comment", "[mcp_servers.a] # mine\ncommand = 'a'\n"},
	} {
		for _, clean := range texts {
			for _, text := range []string{clean, byteOrderMark + strings.ReplaceAll(clean, "\n", "\r\n")} {
				root := t.TempDir()
				path := filepath.Join(root, f.path)
				if err := (Edit{path: path, after: text}).Apply(); err != nil {
					t.Fatal(err)
				}
				edit, err := f.plan(root)
				if err != nil || edit.after == text || !onlyAdds(text, edit.after) {
					t.Fatalf("%s: %q became %q: %v", f.path, text, edit.after, err)
				}
				if strings.Contains(text, "\r") && strings.Count(edit.after, "\n") != strings.Count(edit.after, "\r\n") {
					t.Errorf("mixed line endings: %q", edit.after)
				}
				if err := edit.Apply(); err != nil {
					t.Fatal(err)
				}
				if again, err := f.plan(root); err != nil || again.after != edit.after {
					t.Errorf("%s: a second pass made %q of %q: %v", f.path, again.after, edit.after, err)
				}
			}
		}
	}
}

func TestUnreadableFilesAreRefused(t *testing.T) {
	for text, add := range map[string]func(string) (string, error){
		"[]": addServer, "null": addServer, `{"mcpServers": []}`: addServer, `{"a": 1,}`: addServer, `{"hooks": {"Stop": {}}}`: addHooks,
		"mcp_servers = {a = {command = 'a'}}": codexServer{}.add, "model = ": codexServer{}.add,
	} {
		if after, err := add(text); err == nil {
			t.Errorf("%q became %q", text, after)
		}
	}
}

func TestLinksAndModesStay(t *testing.T) {
	root, target := t.TempDir(), filepath.Join(t.TempDir(), "servers.json")
	if os.WriteFile(target, []byte("{}"), 0o600) != nil || os.Symlink(target, filepath.Join(root, ".mcp.json")) != nil {
		t.Fatal("no link")
	}
	edit, err := file{".mcp.json", addServer}.plan(root)
	if err != nil || edit.Apply() != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o600 || info.Size() <= 2 {
		t.Errorf("the link's target is %v: %v", info, err)
	}
	if edit.Apply() == nil {
		t.Error("a file that changed after the plan was overwritten")
	}
}

func TestFlagsQuotePaths(t *testing.T) {
	const executable = `/a "b" <c>\ é/coppice`
	claude := Connect([]string{"/bin/claude", "hello"}, executable, "/tree")
	if got := gjson.Get(claude[2], "mcpServers.coppice.command").String(); got != executable || claude[len(claude)-1] != "hello" {
		t.Errorf("claude gets %q", claude)
	}
	var config struct {
		Servers map[string]server `toml:"mcp_servers"`
		Hooks   map[string][]hookGroup
	}
	flags := Connect([]string{"codex"}, executable, "/tree")[1:]
	err := toml.Unmarshal([]byte(strings.ReplaceAll(strings.Join(flags, "\n"), "-c\n", "")), &config)
	if err != nil || config.Servers["coppice"].Command != executable || config.Hooks["Stop"][0].Hooks[0].Command != hookCommand(executable) {
		t.Errorf("codex gets %q: %v", flags, err)
	}
}
