package agents

import (
	"context"
	"strings"
	"testing"
)

func TestLanguageServersOfARepositoryNeedTrust(t *testing.T) {
	t.Parallel()
	files := map[string]string{".coppice/plugins/m/.lsp.json": "\uFEFF" +
		`{"x": {"command": "${CLAUDE_PLUGIN_ROOT}/serve", "extensionToLanguage": {".x": "x"}}, "y": {"command": "serve"}}`}
	if kit := loadKit(t, false, files); len(kit.languageServers) != 0 {
		t.Error("it applies without trust")
	}
	kit := loadKit(t, true, files)
	contains(t, strings.Join(kit.Grants(), "\n"), ".lsp.json: language server m:x runs", "/plugins/m/serve")
	contains(t, strings.Join(kit.Warnings(), "\n"), `"y" is left out`)
	if len(kit.languageServers) != 1 {
		t.Errorf("got %v", kit.languageServers)
	}
}

func TestALanguageServerWithoutASandboxAsksAsItsCommandWould(t *testing.T) {
	t.Parallel()
	for _, approved := range []bool{false, true} {
		f := newFixture(t, calls("Write", write("a.x"), "LSP", `{"operation":"documentSymbol","filePath":"a.x"}`), reply{Text: "Done."})
		f.Kit = loadKit(t, true, map[string]string{
			".coppice/plugins/m/.lsp.json": `{"x": {"command": "sh", "args": ["-c", "./absent; echo once >>ran"], "extensionToLanguage": {".x": "x"}}}`,
		})
		f.Kit.sources.MaxLanguageServers, f.Authority = 1, NewAuthority("acceptEdits", false)
		var asked []string
		f.Ask = func(_ context.Context, q Question) (Answer, error) {
			asked = append(asked, q.Text)
			f.made("a.x") // the edit has started none
			return Answer{Approved: approved}, nil
		}
		f.finishes("Done.")
		contains(t, strings.Join(asked, "\n"), "Bash sh -c './absent; echo once >>ran'")
		f.made(map[bool]string{false: "a.x", true: "a.x ran"}[approved])
	}
}
