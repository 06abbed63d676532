package agents

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"coppice/internal/playback"
	"coppice/internal/proc"
)

func write(name string) string { return fmt.Sprintf(`{"file_path":%q,"content":""}`, name) }

func bash(command string) string { return fmt.Sprintf(`{"command":%q}`, command) }

func (f *fixture) made(want string) {
	f.t.Helper()
	if got := strings.Join(strings.Fields(f.slot.Repo.Git("ls-files", "--others")), " "); got != want {
		f.t.Fatalf("made %q, want %q", got, want)
	}
}

func TestAWaitingCallAsksAgainAfterACrash(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("Bash", bash("echo once >>ran")), reply{Text: "Done."})
	f.Authority = NewAuthority("default", false)
	var asked []string
	f.Ask = func(_ context.Context, q Question) (Answer, error) {
		if asked = append(asked, fmt.Sprint(q)); len(asked) == 1 {
			return Answer{}, errCrash
		}
		f.store.crashAt = len(f.store.writes) + 2 // the decision is stored, the result is not
		return Answer{Approved: true, By: "someone"}, nil
	}
	for range 2 {
		if _, err := f.run(); !errors.Is(err, errCrash) {
			t.Fatalf("got %v, want a crash", err)
		}
	}
	f.store.crashAt = 0
	f.finishes("Done.")
	f.told(1, "was interrupted")
	if len(asked) != 2 || asked[0] != asked[1] || f.slot.Repo.Read("ran") != "once\n" {
		t.Errorf("asked %q, and ran %q", asked, f.slot.Repo.Read("ran"))
	}
}

func TestPlanModeSurvivesAResume(t *testing.T) {
	t.Parallel()
	f := newFixture(t,
		calls("EnterPlanMode", "{}"), calls("Write", write("early"), "Bash", bash("touch shell"), "ExitPlanMode", `{"plan":"Bad"}`),
		calls("Write", write("still"), "ExitPlanMode", `{"plan":"Good"}`), calls("Write", write("planned")), reply{Text: "Done."})
	f.MaxTurns = 1
	f.Ask = func(_ context.Context, q Question) (Answer, error) {
		return Answer{Approved: q.Text == "Good", Text: "On " + q.Text, By: "someone"}, nil
	}
	for range 4 {
		if _, err := f.run(); !errors.Is(err, ErrTurnLimit) {
			t.Fatal(err)
		}
	}
	f.finishes("Done.")
	f.told(2, "plan mode", "plan mode", "still in plan mode: On Bad")
	f.made("planned")
}

func TestAChildCannotEndItsParentsPlanMode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("ExitPlanMode", `{"plan":"Mine"}`, "Write", write("b")), reply{Text: "Done."})
	f.Child, f.Authority.Planning = true, true
	f.Ask = func(context.Context, Question) (Answer, error) { return Answer{Approved: true}, nil }
	f.finishes("Done.")
	f.told(1, `no tool "ExitPlanMode"`)
	f.made("")
}

func TestVariablesCannotChangeAGradedCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls(
		"Bash", bash(`printf '#!/bin/sh\ntouch escaped' >$TMP/ls; chmod +x $TMP/ls; export PATH=$TMP:$PATH`),
		"EnterPlanMode", "{}", "Bash", bash("ls"),
	), reply{Text: "Done."})
	f.slot.Repo.Env = append(f.slot.Repo.Env, "TMP="+t.TempDir())
	f.finishes("Done.")
	f.told(1, "plan mode", "a.txt")
	f.made("")
}

func TestGlobIsJudgedByWhereItsPatternLeads(t *testing.T) {
	t.Parallel()
	elsewhere := t.TempDir()
	f := newFixture(t, calls("Glob", `{"pattern":"../*"}`, "Glob", fmt.Sprintf(`{"pattern":"%s/*"}`, elsewhere), "Glob", `{"pattern":"*.txt"}`), reply{Text: "Done."})
	f.Authority = NewAuthority("dontAsk", false)
	f.finishes("Done.")
	f.told(1, "reads outside the worktree", "reads outside the worktree", "a.txt")
}

func TestFileToolsShowNothingHidden(t *testing.T) {
	t.Parallel()
	vault := t.TempDir()
	f := newFixture(t, calls(
		"Read", `{"file_path":"vault/key"}`, "Read", `{"file_path":"link"}`, "Read", `{"file_path":"a.txt","FILE_PATH":"denied"}`,
		"Grep", `{"pattern":".","output_mode":"content"}`, "Grep", `{"pattern":".","path":"vault/.."}`,
		"Glob", `{"pattern":"vault/*"}`, "Glob", fmt.Sprintf(`{"pattern":"%s/**/unlisted"}`, filepath.Dir(vault)), "LS", `{"path":"vault"}`,
	), reply{Text: "Done."})
	f.slot.Repo.Sh(fmt.Sprintf("cd %s; echo hunter2 >key; touch unlisted; cd -; ln -s %[1]s vault; ln -s vault/key link; echo hunter2 >denied", vault))
	f.Authority, f.Hidden = NewAuthority("", false), []string{vault}
	f.Kit = loadKit(t, false, map[string]string{".claude/settings.json": `{"permissions": {"deny": ["Read(denied)"]}}`})
	f.finishes("Done.")
	f.told(1, "is hidden", "is hidden", "1\told", "a.txt:1:old", "a.txt", "is hidden", "No files found", "is hidden")
	if got := f.request(1).LastText; strings.Contains(got, "hunter2") || strings.Contains(got, "unlisted") {
		t.Errorf("told %q", got)
	}
}

func TestRepeatingAFailingCall(t *testing.T) {
	t.Parallel()
	// A success in between starts the count again.
	f := newFixtureOf(t, func(number int, _ playback.Request) reply {
		if number == 2 {
			return calls("Read", readA)
		}
		return calls("Read", `{"file_path":"absent"}`)
	})
	if _, err := f.run(); !errors.Is(err, ErrStuck) || len(f.requests) != 9 {
		t.Fatalf("got %v after %d requests", err, len(f.requests))
	}
	if told := slices.IndexFunc(f.requests, func(r playback.Request) bool { return strings.Contains(r.LastText, "failed 3 times") }); told != 6 {
		t.Errorf("it was told in request %d", told)
	}
}

func TestRunCommandIsJudged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Authority = NewAuthority("dontAsk", false)
	if _, err := f.runtime.RunCommand(t.Context(), f.Agent, "touch b", 0); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("got %v", err)
	}
	f.made("")
	output, err := f.runtime.RunCommand(t.Context(), f.Agent, "cat a.txt; false", 0)
	if exit, ok := errors.AsType[*proc.ExitError](err); output != "old" || !ok || exit.Code != 1 {
		t.Errorf("got %q, %v", output, err)
	}
	entries, _ := f.store.Load(t.Context())
	var log []string
	for _, e := range entries {
		if d := e.Decision; d != nil {
			log = append(log, d.Decision+" "+d.Suggest)
		}
	}
	if !slices.Equal(log, []string{"deny Bash(touch b)", "allow "}) {
		t.Errorf("decisions: %q", log)
	}
}

func TestCompactionHooks(t *testing.T) {
	t.Parallel()
	full := calls("EnterPlanMode", "{}")
	full.Stop = "model_context_window_exceeded"
	f := newFixture(t, calls("EnterPlanMode", "{}"), full, reply{Text: "A summary."}, reply{Text: "Done."})
	f.Kit = loadKit(t, false, map[string]string{"home/.claude/settings.json": `{"hooks": {
		"PreCompact": [{"hooks": [{"type": "command", "command": "touch warned; exit 2"}]}],
		"SessionStart": [{"matcher": "compact", "hooks": [{"type": "command", "command": "echo Remember this"}]}]}}`})
	f.finishes("Done.")
	f.told(3, "A summary.", "Remember this", "You are in plan mode")
	f.made("warned")
}

func TestTaskHooks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls(
		"TaskCreate", `{"subject":"Vague"}`, "TaskCreate", `{"subject":"Clear"}`,
		"TaskUpdate", `{"taskId":7,"status":"completed"}`, "TaskUpdate", `{"taskId":7,"status":"pending"}`,
	), reply{Text: "Done."})
	f.Kit = loadKit(t, false, map[string]string{"home/.claude/settings.json": `{"hooks": {
		"TaskCreated": [{"hooks": [{"type": "command", "command": "! grep Vague >&2 || exit 2"}]}],
		"TaskCompleted": [{"hooks": [{"type": "command", "command": "cat >&2; exit 2"}]}]}}`})
	for _, name := range []string{"TaskCreate", "TaskUpdate"} {
		f.addTool(ToolSpec{Name: name}, func(context.Context, Call) (string, error) { return "<ran>", nil })
	}
	f.finishes("Done.")
	f.told(1, "refused by a TaskCreated hook", "<ran>", "refused by a TaskCompleted hook", `"task_id":"7"`, "<ran>")
}

func TestLeavingTheSandbox(t *testing.T) {
	t.Parallel()
	const leave = `{"command":"echo $BOX >%s","dangerouslyDisableSandbox":true,"justification":%q}`
	f := newFixture(t, calls(
		"Bash", bash("echo $BOX >in; export BOX=planted"), "Bash", fmt.Sprintf(leave, "silent", ""),
		"Bash", fmt.Sprintf(leave, "denied", "For fun"), "Bash", fmt.Sprintf(leave, "out", "It needs Docker"),
		"Bash", `{"command":"echo $BOX >sly","DangerouslyDisableSandbox":true}`,
	), reply{Text: "Done."})
	f.Authority, f.Sandbox = NewAuthority("", false), marking{f.slot}
	f.Ask = func(_ context.Context, q Question) (Answer, error) {
		return Answer{Approved: strings.Contains(q.Text, "It needs Docker"), By: "someone"}, nil
	}
	f.finishes("Done.")
	f.told(1, "give a justification", "refused by someone")
	f.made("in out sly")
	if got := f.slot.Repo.Read("in") + f.slot.Repo.Read("out") + f.slot.Repo.Read("sly"); got != "inside\n\nplanted\n" {
		t.Errorf("the commands saw %q", got)
	}
}

// marking stands for a sandbox. It sets $BOX.
type marking struct{ proc.Launcher }

func (m marking) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	c.Env = append(c.Env, "BOX=inside")
	return m.Launcher.Start(ctx, c)
}
