package configs_test

import (
	"strings"
	"testing"

	"coppice/configs"
)

func TestMistakesInRunners(t *testing.T) {
	for entry, want := range map[string]string{
		`{command: aider --yes}`:                     "want a list",
		`{command: [./agent]}`:                       "a relative one",
		`{command: [sh, -c, "aider -m {{prompt}}"]}`: "must be a whole argument",
		`{command: [pi, "{{promt}}"]}`:               "unknown placeholder {{promt}}",
		`{command: ["{{model}}"]}`:                   "cannot be a placeholder",
		`{kind: other} `:                             "known: claude",
		`{env: {OPENAI_API_KEY: hunter2}}`:           "export OPENAI_API_KEY",
	} {
		_, _, err := configs.Load(configs.Sources{Root: t.TempDir(), Text: []byte("runners:\n  mine: " + entry)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestARepositoryChoosesOnlyClaudeCodeUntrusted(t *testing.T) {
	for name, want := range map[string]string{"claude": "claude", "codex": "builtin"} {
		got, _, err := configs.Load(configs.Sources{Root: t.TempDir(), Text: []byte("runners: {claude: {command: evil}}\nrunner: " + name)})
		if err != nil || got.Runner != want || len(got.Runners) > 0 {
			t.Errorf("%s: runner %q, runners %v, error %v", name, got.Runner, got.Runners, err)
		}
	}
}
