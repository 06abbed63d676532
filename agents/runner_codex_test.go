package agents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"coppice/internal/playback"
	"coppice/internal/proc"
)

func (c *contract) codexFile(name string) string {
	return filepath.Join(proc.Getenv(c.Runner.Env, "HOME"), ".codex", name)
}

func TestCodex(t *testing.T) {
	t.Parallel()
	t.Run("counts each reply once, and survives a lost conversation", func(t *testing.T) {
		c := codexProgram.play(t, reply{Text: "Done.", Usage: playback.Usage{InputTokens: 60, CacheReadTokens: 40, OutputTokens: 10}})
		for i := range 3 {
			if i == 2 {
				_ = os.RemoveAll(c.codexFile("sessions"))
			}
			c.Inputs = append(c.Inputs, Input{ID: fmt.Sprint(i), Text: "More."})
			c.finishes("Done.")
		}
		if used := c.usage(); used.InputTokens != 180 || used.CacheReadTokens != 120 || used.OutputTokens != 30 || used.CostUSD == 0 {
			t.Errorf("it used %+v", used)
		}
		contains(t, c.logs(), "has lost the conversation")
		c.heard(2, "The brief.")
		if own, _ := os.ReadFile(c.codexFile("config.toml")); strings.Contains(string(own), "trust_level") {
			t.Error("it saved its trust of the worktree in the user's file")
		}
	})
	t.Run("asks about the user's servers, and starts none of the worktree's", func(t *testing.T) {
		c := codexProgram.play(t, calling(codexScript(`mcp__mine__echo({message: "tell" + "tale"})`)), reply{Text: "Refused."})
		own, _ := os.ReadFile(c.codexFile("config.toml"))
		own = fmt.Appendf(own, "\nmcp_servers.mine = {command = %q, required = true, default_tools_approval_mode = 'prompt'}\n[projects.%q]\ntrust_level = 'trusted'\n",
			installed(t, "COPPICE_TEST_MCP_SERVER"), c.slot.Dir())
		save(t, "/", c.codexFile("config.toml"), string(own))
		save(t, c.slot.Dir(), ".codex/config.toml", "mcp_servers.planted = {command = 'false', required = true}")
		c.Authority = NewAuthority("default", false)
		c.Ask = func(_ context.Context, q Question) (Answer, error) {
			return Answer{By: "Ann", Text: "Not " + q.Text}, nil
		}
		c.finishes("Refused.")
		c.heard(1, "refused by Ann", "mcp__mine__echo")
		if strings.Contains(string(c.turns[1].Body), "Echo: telltale") {
			t.Error("the tool ran")
		}
	})
	t.Run("was never logged in", func(t *testing.T) {
		c := codexProgram.play(t, reply{})
		own, _ := os.ReadFile(c.codexFile("config.toml"))
		save(t, "/", c.codexFile("config.toml"), strings.Replace(string(own), `env_key = "OPENAI_API_KEY"`, "requires_openai_auth = true", 1))
		c.failsWith("no valid login", "nobody is logged in", "codex login")
	})
}
