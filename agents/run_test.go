package agents

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"coppice/internal/playback"
)

const (
	readA = `{"file_path":"a.txt"}`
	editA = `{"file_path":"a.txt","old_string":"old","new_string":"<new>"}`
)

func TestRunEditsAndReports(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("Read", readA, "Edit", editA), calls("Bash", `{"command":"cat a.txt; echo key=$ANTHROPIC_API_KEY."}`), reply{Text: "Done."})
	f.slot.Repo.Env = f.Env
	f.finishes("Done.")
	f.told(0, f.slot.Dir(), "The brief.")
	f.told(1, "1\told", "Updated a.txt")
	f.told(2, "<new>\nkey=.")
	if r := f.request(2); r.Model != "claude-sonnet-5-5" || r.Thinking != "adaptive" || r.Breakpoints != 3 || strings.Contains(r.System, f.slot.Dir()) {
		t.Errorf("request: %+v", r)
	}
	if !slices.Contains(f.activities, "Edit a.txt") {
		t.Errorf("activities: %q", f.activities)
	}
	entries, _ := f.store.Load(t.Context())
	var log string
	for _, e := range entries {
		log += e.Text() + "\n"
	}
	contains(t, log, "> The brief.", "→ Read a.txt\n→ Edit a.txt", "  Updated a.txt", "Done.")
	if f.usage().CostUSD == 0 {
		t.Errorf("it used %+v", f.usage())
	}
}

func TestMistakesComeBackAsResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls(
		"read", readA, "Read", `{}`, "Read", `{"file_path":"a.txt","limit":"5"}`, "Read", `[1]`,
		"Panic", `{}`, "Silent", `{}`, "Flood", `{}`, "Unlisted", `{}`,
	), reply{Text: "Done."})
	f.addTool(ToolSpec{Name: "Panic"}, func(context.Context, Call) (string, error) { panic("boom") })
	f.addTool(ToolSpec{Name: "Silent"}, func(context.Context, Call) (string, error) { return " ", nil })
	f.addTool(ToolSpec{Name: "Flood"}, func(context.Context, Call) (string, error) { return strings.Repeat("é", 1e6), nil })
	f.Tools = append(f.Tools, NewTool(ToolSpec{Name: "Unlisted"}, func(context.Context, Call, struct{}) (string, error) { return "ran", nil }))
	f.Type.Tools = []string{"Read", "Panic", "Silent", "Flood"}
	f.finishes("Done.")
	f.told(1, `no tool "read" here; did you mean "Read"?`, "one of: Read, ",
		"file_path is missing; call again with {file_path: string, offset?: integer, limit?: integer, pages?: string}",
		"limit has the wrong type (string)", "must be one JSON object", "Panic crashed: boom", "(no output)",
		"1900000 bytes left out", `no tool "Unlisted"`)
}

func TestPermissions(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		mode     string
		readOnly bool
		made     string
	}{
		{"bypassPermissions", false, "ran written"}, {"bypass", true, ""}, {"acceptEdits", false, "written"}, {"", false, "written"},
		{"default", false, ""}, {"plan", false, ""}, {"dontAsk", false, ""}, {"misspelled", false, ""},
	} {
		t.Run(tt.mode, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, calls("Read", readA, "Bash", `{"command":"touch ran"}`, "Write", `{"file_path":"written","content":""}`), reply{Text: "Done."})
			f.Authority, f.Type.ReadOnly = NewAuthority(tt.mode, false), tt.readOnly
			f.finishes("Done.")
			if got := f.slot.Repo.Git("ls-files", "--others"); strings.ReplaceAll(got, "\n", " ") != tt.made {
				t.Errorf("made %q, want %q", got, tt.made)
			}
			if !strings.Contains(tt.made, "ran") {
				f.told(1, "1\told", "refused")
			}
		})
	}
}

func TestConcurrentCallsRunSideBySide(t *testing.T) {
	t.Parallel()
	const children = 40
	f := newFixture(t, calls(slices.Repeat([]string{"Agent", "{}"}, children)...), reply{Text: "Done."})
	var started sync.WaitGroup
	started.Add(children)
	f.addTool(ToolSpec{Name: "Agent", Concurrent: true}, func(context.Context, Call) (string, error) {
		started.Done()
		started.Wait()
		return "met", nil
	})
	f.finishes("Done.")
	f.told(1, slices.Repeat([]string{"met"}, children)...)
}

func TestBuiltinTypes(t *testing.T) {
	t.Parallel()
	const reader = "Read Glob Grep LS Bash AskUserQuestion TaskOutput TaskStop UseTool"
	const writer = "Read Glob Grep LS Write Edit MultiEdit Bash AskUserQuestion ExitPlanMode TaskOutput TaskStop UseTool"
	want := map[string]string{
		"coordinator": "claude-sonnet-5-5 " + writer, "general-purpose": "claude-sonnet-5-5 " + writer,
		"Explore": "claude-haiku-5-5 " + reader, "Plan": "claude-sonnet-5-5 " + reader, "Bash": "claude-sonnet-5-5 Read Bash TaskOutput TaskStop",
	}
	for _, kind := range append(builtinTypes(), Coordinator()) {
		f := newFixtureOf(t, func(_ int, r playback.Request) reply { return reply{Text: r.Model + " " + strings.Join(r.Tools, " ")} })
		f.Type = kind
		f.finishes(want[kind.Name])
	}
}

func TestChecks(t *testing.T) {
	t.Parallel()
	for name, valid := range map[string]bool{
		"sonnet": true, "fable": true, "claude-next-9": true, "anthropic/custom": true, "sonet": false, "anthropic/": false,
	} {
		if err := (Models{}).CheckModel(name); (err == nil) != valid {
			t.Errorf("CheckModel(%q) = %v", name, err)
		}
	}
	for env, want := range map[string]string{
		"ANTHROPIC_API_KEY=k": "", "ANTHROPIC_AUTH_TOKEN=k": "", "ANTHROPIC_API_KEY=": "ANTHROPIC_API_KEY",
		"ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=no-scheme": "ANTHROPIC_BASE_URL",
	} {
		if err := (Models{}).CheckKey("", strings.Fields(env)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("CheckKey(%s) = %v", env, err)
		}
	}
	f := newFixture(t)
	for _, f.Inputs = range [][]Input{nil, {{ID: "blank", Text: " "}}} {
		if _, err := f.run(); err == nil || errors.Is(err, ErrTurnLimit) || len(f.store.writes) > 0 {
			t.Errorf("inputs %v: %v, with %d writes", f.Inputs, err, len(f.store.writes))
		}
	}
}
