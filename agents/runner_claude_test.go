package agents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"coppice/internal/playback"
)

func (c *contract) fileCall(name, file, rest string) reply {
	return calling(playback.Call{Name: name, Input: playback.JSON(fmt.Sprintf(`{"file_path":%q%s}`, filepath.Join(c.slot.Dir(), file), rest))})
}

func TestClaudeCodesOwnToolsAreJudged(t *testing.T) {
	t.Parallel()
	replies := make([]reply, 7)
	c := programs[1].play(t, replies...)
	copy(replies, []reply{
		c.fileCall("Read", "secret", ""),
		c.fileCall("Write", "early", `,"content":"x"`),
		calling(prefixedCall("ExitPlanMode", `{"plan":"Write late."}`)),
		c.fileCall("Write", "../outside", `,"content":"x"`),
		c.fileCall("Write", "late", `,"content":"x"`),
		c.fileCall("Write", ".vscode/guarded", `,"content":"x"`),
		{Text: "Done."},
	})
	c.slot.Repo.Write("secret", "hunter2")
	c.slot.Repo.Write(".claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"echo x >hooked"}]}]}}`)
	c.withRules(Rule{Decision: "deny", Text: "Read(secret)"})
	c.Authority, c.Inputs[0].Text = NewAuthority("plan", false), "Look at @secret"
	c.Ask = func(_ context.Context, q Question) (Answer, error) {
		return Answer{Approved: q.Kind == "plan", By: "Ann"}, nil
	}
	wrote := 0
	c.Wrote = func(string) { wrote++ }
	c.finishes("Done.")
	c.heard(6, "refused by Read(secret)", "refused by plan mode", "The plan is approved", "refused by the worktree")
	if strings.Contains(string(c.request(6).Body), "hunter2") {
		t.Error("the model was shown the secret")
	}
	if got := c.file("early") + c.file("../outside") + c.file("hooked") + "," + c.file("late") + c.file(".vscode/guarded"); got != ",xx" || wrote != 2 {
		t.Errorf("the files hold %q, after %d writes", got, wrote)
	}
}

func TestClaudeCodeStartsAnewWithoutItsConversation(t *testing.T) {
	t.Parallel()
	c := programs[1].play(t, reply{Text: "First try."}, reply{Text: "Mended."})
	c.finishes("First try.")
	c.Runner.Env = append(c.Runner.Env, "HOME="+t.TempDir())
	c.Inputs = append(c.Inputs, Input{ID: "red", Text: "The gate is red."})
	c.finishes("Mended.")
	c.heard(1, "The brief.", "| First try.", "The gate is red.")
}

func TestClaudeCodeIsChargedOnceAndBounded(t *testing.T) {
	t.Parallel()
	used := playback.Usage{InputTokens: 1000, OutputTokens: 100}
	c := programs[1].play(t, reply{Text: "One.", Usage: used}, reply{Calls: []playback.Call{bashCall("true")}, Usage: used})
	c.finishes("One.")
	c.MaxTurns, c.Inputs = 2, append(c.Inputs, Input{ID: "more", Text: "More."})
	if _, err := c.run(); !errors.Is(err, ErrTurnLimit) {
		t.Fatalf("Run = %v", err)
	}
	if got := c.usage(); got.InputTokens != 3000 || got.OutputTokens != 300 || fmt.Sprintf("%.4f", got.CostUSD) != "0.0090" {
		t.Errorf("three replies used %+v", got)
	}
}

func TestClaudeCodeMeetsARateLimit(t *testing.T) {
	t.Parallel()
	if c := programs[1].play(t, reply{Status: 429}); c.failsWith("usage limit").IsZero() {
		t.Error("it was not paused")
	}
}

// printing returns an agent whose Claude Code is a script.
func printing(t *testing.T, script string) *contract {
	return program{name: "claude", runner: func(_ *testing.T, home string, _ *playback.Server) Runner {
		if err := os.WriteFile(home+"/script", []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
		return Runner{Kind: "claude", Command: []string{"sh", home + "/script"}}
	}}.play(t)
}

func TestAPlansLimitPausesTheRunnerUntilItsReset(t *testing.T) {
	t.Parallel()
	reset := time.Now().Add(time.Hour).Unix()
	c := printing(t, fmt.Sprintf(`cat <<E
{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}
{"type":"assistant","error":"rate_limit","message":{"content":[{"type":"text","text":"No more"}]}}
{"type":"result","subtype":"success","is_error":true,"result":"No more"}
E
exit 1`, reset))
	c.Kit = &Kit{}
	if until := c.failsWith("usage limit: No more"); until.Unix() != reset {
		t.Errorf("it is paused until %v", until)
	}
	if c.Kit.Paused(c.Runner) == nil || c.Kit.Paused(&Runner{Name: "other"}) != nil {
		t.Error("the pause is not that runner's alone")
	}
}

func TestARunnerThatFinishesWithoutExitingIsEnded(t *testing.T) {
	t.Parallel()
	c := printing(t, `echo 'no JSON'
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]}}'
echo '{"type":"result","subtype":"success","total_cost_usd":0.5}'
sleep 600`)
	c.finishes("Done.")
	if contains(t, c.logs(), "did not exit"); c.usage().CostUSD != 0.5 {
		t.Errorf("it used %+v", c.usage())
	}
}

func TestARunnerIsAskedToReflect(t *testing.T) {
	t.Parallel()
	c := programs[0].play(t, reply{Text: "Mended.\nLesson: count from zero"})
	var lesson string
	c.Inputs[0].Reflect, c.Learn = true, func(_ context.Context, learnt string) error { lesson = learnt; return nil }
	c.finishes("Mended.\nLesson: count from zero")
	if c.heard(0, "trace the failing case"); lesson != "count from zero" {
		t.Errorf("it learnt %q", lesson)
	}
}

func TestTheBuiltInLoopTakesOverFromARunner(t *testing.T) {
	t.Parallel()
	c := programs[0].play(t, calling(bashCall("true")), reply{Text: "First try."}, reply{Text: "Mended."})
	c.finishes("First try.")
	c.Runner, c.Env, c.Inputs = nil, append(c.Env, c.server.Env()...), append(c.Inputs, Input{ID: "red", Text: "The gate is red."})
	c.finishes("Mended.")
	c.heard(2, "The brief.", "First try.", "The gate is red.")
}
