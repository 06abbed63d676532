package agents

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"coppice/internal/playback"
)

// Each has its telemetry, its update checks and its retries off.
var (
	codexProgram = program{
		name: "codex", meters: true, asks: true,
		shell: func(command string) playback.Call { return codexCall("Bash", string(bashCall(command).Input)) }, coppice: codexCall,
		runner: func(t *testing.T, home string, server *playback.Server) Runner {
			save(t, home, ".codex/config.toml", fmt.Sprintf(`model = "gpt-6.2-sol"
				model_provider = "played"
				check_for_update_on_startup = false
				analytics.enabled = false
				feedback.enabled = false
				features = {plugins = false, apps = false}
				model_providers.played = {name = "played", base_url = "%s/v1", env_key = "OPENAI_API_KEY", request_max_retries = 0, stream_max_retries = 0}`,
				server.URL()))
			return Runner{Kind: "codex", Command: []string{installed(t, "COPPICE_TEST_CODEX")}, Env: server.OpenAIEnv()}
		},
	}
	openCodeProgram = acpProgram("opencode", "coppice_", func(t *testing.T, home string, server *playback.Server) Runner {
		save(t, home, ".config/opencode/opencode.json", `{"share": "disabled", "enabled_providers": ["played"], "model": "played/one",
			"provider": {"played": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "{env:OPENAI_BASE_URL}", "apiKey": "{env:OPENAI_API_KEY}"},
				"models": {"one": {"cost": {"input": 1, "output": 2}, "limit": {"context": 100000, "output": 1000}}, "gpt-6-other": {}}}}}`)
		return Runner{Kind: "opencode", Command: []string{installed(t, "COPPICE_TEST_OPENCODE")}, Env: append(server.OpenAIEnv(), "npm_config_offline=true",
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1")}
	})
	geminiProgram = acpProgram("gemini", "mcp_coppice_", func(t *testing.T, home string, server *playback.Server) Runner {
		save(t, home, ".gemini/settings.json", `{"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
			"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`)
		return Runner{
			Kind: "gemini", Command: []string{installed(t, "COPPICE_TEST_GEMINI")}, Model: "gemini-2.5-flash",
			Env: append(server.GeminiEnv(), "GEMINI_CLI_NO_RELAUNCH=true"), // it starts in half the time
		}
	})
)

func init() { programs = append(programs, codexProgram, openCodeProgram, geminiProgram) }

// codexCall is as Codex's present models make it: from a script, which here may take its time.
func codexCall(tool, input string) playback.Call {
	return codexScript(fmt.Sprintf("mcp__coppice__%s(%s)", tool, input))
}

func codexScript(call string) playback.Call {
	return playback.Call{Name: "exec", Custom: true, Input: playback.JSON(`// @exec: {"yield_time_ms": 600000}` + "\ntext(await tools." + call + ")")}
}

func acpProgram(name, prefix string, runner func(*testing.T, string, *playback.Server) Runner) program {
	coppice := func(tool, input string) playback.Call {
		return playback.Call{Name: prefix + tool, Input: playback.JSON(input)}
	}
	return program{
		name: name, runner: runner, coppice: coppice, meters: true, asks: true, staysPut: true,
		shell: func(command string) playback.Call { return coppice("Bash", string(bashCall(command).Input)) },
		aside: func(r playback.Request) bool { return len(r.Tools) == 0 },
	}
}

func save(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func ownCall(name string, fields ...string) playback.Call {
	input := map[string]string{}
	for i := 0; i < len(fields); i += 2 {
		input[fields[i]] = fields[i+1]
	}
	text, _ := json.Marshal(input)
	return playback.Call{Name: name, Input: playback.JSON(text)}
}

func patchOf(lines string) string { return "*** Begin Patch\n" + lines + "\n*** End Patch" }

func codexPatch(lines string) playback.Call {
	return playback.Call{Name: "apply_patch", Custom: true, Input: playback.JSON(patchOf(lines))}
}

// TestRunnersOwnTools has each program try its own shell, and its own tools on files that the rules protect.
func TestRunnersOwnTools(t *testing.T) {
	t.Parallel()
	const move = "*** Update File: a.txt\n*** Move to: no.txt\n@@\n-old\n+new"
	cases := []struct {
		program
		model   string
		allowed playback.Call
		barred  []playback.Call
	}{
		{codexProgram, "", codexPatch("*** Add File: yes.txt\n+new"), []playback.Call{
			ownCall("exec_command", "cmd", "touch no.txt"), codexPatch("*** Add File: b.txt\n+new\n*** Add File: no.txt\n+new"), codexPatch(move),
		}},
		{openCodeProgram, "", ownCall("write", "filePath", "yes.txt", "content", "new"), []playback.Call{
			ownCall("bash", "command", "touch no.txt"), ownCall("read", "filePath", "secret.txt"), ownCall("write", "filePath", "no.txt", "content", "new"),
		}},
		{openCodeProgram, "played/gpt-6-other", ownCall("apply_patch", "patchText", patchOf("*** Add File: yes.txt\n+new")), []playback.Call{
			ownCall("apply_patch", "patchText", patchOf(move)),
		}},
		{geminiProgram, "gemini-2.5-flash", ownCall("write_file", "file_path", "yes.txt", "content", "new"), []playback.Call{
			ownCall("run_shell_command", "command", "touch no.txt"), ownCall("read_file", "file_path", "secret.txt"),
			ownCall("write_file", "file_path", "no.txt", "content", "new"),
		}},
	}
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			replies := []reply{calling(test.allowed)}
			for _, call := range test.barred {
				replies = append(replies, calling(call))
			}
			c := test.play(t, append(replies, reply{Text: "Some done."})...)
			c.Runner.Model = test.model
			save(t, c.slot.Dir(), "secret.txt", "swordfish")
			c.withRules(Rule{Decision: "deny", Text: "Edit(no.txt)"}, Rule{Decision: "deny", Text: "Read(secret.txt)"})
			var denial atomic.Pointer[Decision]
			c.Denied = func(d Decision) { denial.Store(&d) }
			c.finishes("Some done.")
			if _, err := os.Stat(filepath.Join(c.slot.Dir(), "no.txt")); err == nil || c.file("yes.txt") != "new" || c.file("a.txt") != "old" {
				t.Errorf("the wrong files were written:\n%s", c.logs())
			}
			if strings.Contains(string(c.turns[len(c.turns)-1].Body), "swordfish") {
				t.Error("the secret was read")
			}
			if last := denial.Load(); last == nil || last.Rule != "Edit(no.txt)" {
				t.Errorf("the last denial was %+v", last)
			}
			contains(t, c.logs(), "/yes.txt", "error: ")
			if status := c.slot.Repo.Git("status", "--porcelain"); strings.Count(status, "??") != 2 {
				t.Errorf("it left files of its own:\n%s", status)
			}
		})
	}
}

func TestRunnersLimits(t *testing.T) {
	t.Parallel()
	for _, p := range []program{codexProgram, openCodeProgram, geminiProgram} {
		t.Run(p.name+" is paused", func(t *testing.T) {
			if p.play(t, reply{Status: 429, RetryAfter: time.Millisecond}).failsWith("usage limit").IsZero() {
				t.Error("it was not")
			}
		})
		t.Run(p.name+" runs out of turns", func(t *testing.T) {
			c := p.play(t, calling(p.shell("echo 1")), calling(p.shell("echo 2")), calling(p.shell("sleep 600")))
			c.MaxTurns = 2
			if _, err := c.run(); !errors.Is(err, ErrTurnLimit) || len(c.turns) != 3 {
				t.Errorf("Run = %v after %d turns", err, len(c.turns))
			}
		})
	}
}

func TestGeminiIsNotGivenTheWorktreesSettings(t *testing.T) {
	t.Parallel()
	c := geminiProgram.play(t, reply{})
	save(t, c.slot.Dir(), ".gemini/settings.json", "{}")
	c.failsWith("would obey the worktree's .gemini/settings.json", "GEMINI_CLI_TRUST_WORKSPACE=true")
}
