package taskfile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"coppice/orchestrator/internal/taskfile"
)

func parse(text string, only ...string) ([]taskfile.Task, error) {
	refuseBad := func(name string) error {
		if name == "bad" {
			return errors.New("not known")
		}
		return nil
	}
	return taskfile.Parse("f", []byte(text), taskfile.Options{
		Paths: func() ([]string, error) {
			return []string{"svc/b/x.go", "svc/a/y/z.go", "svc/README", "svc2/x", "main.go", "odd/$1 [\xff]"}, nil
		},
		CheckAgent: refuseBad, CheckModel: refuseBad,
		OnRunner: func(runner, _ string) (bool, error) { return runner == "claude", refuseBad(runner) }, Only: only,
	})
}

func ids(tasks []taskfile.Task) string {
	var all []string
	for _, task := range tasks {
		all = append(all, task.ID)
	}
	return strings.Join(all, " ")
}

func TestEveryKey(t *testing.T) {
	t.Parallel()
	got, err := parse(`tasks:
  - id: 007
    run: go list -f '{{.Dir}}'
    check: true
    timeout: 90s
  - id: 1.10
    needs: 007
    each: odd/*
    prompt: Move {{item}} and {{ item }}, not {{other}}.
    message: Move {{item}}
    agent: Plan
    model: haiku
    runner: builtin
  - id: last
    needs: [1.10, 007, 1.10]
    model:
    prompt: Explain {{ item }} in Vue.
`)
	const item = "odd/$1 [\xff]"
	want := []taskfile.Task{
		{ID: "007", Run: "go list -f '{{.Dir}}'", Check: "true", Timeout: 90 * time.Second, Line: 2},
		{
			ID: "1.10/" + item, Group: "1.10", Item: item, Needs: []string{"007"}, Agent: "Plan", Model: "haiku", Runner: "builtin",
			Prompt: "Move " + item + " and " + item + ", not {{other}}.", Message: "Move " + item, Line: 6,
		},
		{ID: "last", Needs: []string{"1.10", "007"}, Prompt: "Explain {{ item }} in Vue.", Line: 14},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, diff %s", err, diff)
	}
}

func TestShapes(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"- {id: a, run: x}":                         "a",
		"tasks: {id: a, run: x}":                    "a",
		"{\n\t\"tasks\": [{\"id\":1,\"run\":2}]\n}": "1",
		`[{"id": "a\/b", "run": "x"}]`:              "a/b",
		"- &a {id: a, run: x}\n- {<<: *a, id: b}":   "a b",

		"- {id: g, run: x, each: svc/*}":          "g/svc/README g/svc/a g/svc/b",
		"- {id: g, run: x, each: ./svc/*/}":       "g/svc/a g/svc/b",
		"- {id: g, run: x, each: svc}":            "g/svc",
		"- {id: g, run: x, each: '**/*.go'}":      "g/main.go g/svc/a/y/z.go g/svc/b/x.go",
		"- {id: g, run: x, each: 'svc/**/'}":      "g/svc g/svc/a g/svc/a/y g/svc/b",
		"- {id: g, run: x, each: '{svc2,odd}'}":   "g/odd g/svc2",
		"- {id: g, run: x, each: [b, 01, svc/*]}": "g/b g/01 g/svc/*",
	} {
		if tasks, err := parse(text); err != nil || ids(tasks) != want {
			t.Errorf("%q: got %q, %v, want %q", text, ids(tasks), err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                      "f:1: no tasks",
		"\ntasks: []":           "f:2: no tasks",
		"task:\n- id: a":        `f:1: unknown key "task"; did you mean "tasks"?`,
		"- id: a\n  promt: x":   `f:2: unknown key "promt"; did you mean "prompt"?`,
		"- echo hello":          `f:1: want "key: value" pairs`,
		"- run: x\n- id: b":     "f:1: the task has no id\nf:2: task \"b\" has neither run nor prompt",
		"- id: a\n  run: ' '":   "f:2: run: the value is empty",
		`- {id: a, run: "x\0"}`: "f:1: run: the value holds a NUL",

		"- {id: a, run: rm\u00a0x}":            "f:1: run: the command has a no-break space",
		"- {id: a, run: x, check: ls x\u00a0}": "f:1: check: the command has a no-break space",

		"- {id: a, run: x, model: haiku}":     `f:1: task "a" names an agent or a model but has no prompt`,
		"- {id: a, prompt: x,\n  agent: bad}": "f:2: agent: not known",
		"- {id: a, prompt: x,\n  model: bad}": "f:2: model: not known",
		"- {id: a, prompt: x, runner: bad}":   `f:1: runner: `,
		"- {id: a, run: x, timeout: 30}":      "f:1: timeout: want a positive duration with a unit",

		"- {id: a, run: x}\n- {id: a, run: y}":                         `f:2: duplicate id "a", first on line 1`,
		"- {id: a/b, run: x}\n- {id: a, run: y, each: [b]}":            `f:2: duplicate id "a/b", first on line 1`,
		"- {id: a, run: x}\n- {id: a, run: y, each: [b]}":              `f:2: duplicate id "a"`,
		"- {id: a, run: x, each: [b, b]}":                              `f:1: duplicate id "a/b"`,
		"- {id: build, run: x}\n- id: b\n  run: x\n  needs:\n  - bild": `f:5: needs: no task has the id "bild"; did you mean "build"?`,

		"- {id: a, run: x, needs: a}":                                         `f:1: cycle: "a" needs "a"`,
		"- {id: g, run: x, each: [1, 2], needs: g/2}":                         `f:1: cycle: "g/2" needs "g/2"`,
		"- {id: a, run: x, needs: g}\n- {id: g, run: x, each: [1], needs: a}": `f:1: cycle: "a" needs "g" needs "a"`,

		"- {id: a, run: x,\n  each: nowhere/*}":               `f:2: each: "nowhere/*" matches no committed file`,
		"- {id: a, run: x, each: main.go/}":                   `f:1: each: "main.go/" matches no`,
		"- {id: a, run: x, each: 'svc/['}":                    `f:1: each: "svc/[" is not a valid glob`,
		"- {id: a, run: x, each: []}":                         "f:1: each: the list is empty",
		"- {id: a, run: x, each: }":                           "f:1: each: the list is empty",
		"- {id: a, each: [b],\n  run: 'rm {{item}}'}":         `f:2: run: {{item}} is never pasted into a command; use "$COPPICE_ITEM"`,
		"- {id: a, each: [b], run: x, check: 'x {{ item }}'}": "f:1: check: {{item}} is never pasted",
		"- {id: 'a-{{item}}', each: [b], run: x}":             "f:1: id: leave {{item}} out",
	} {
		_, err := parse(text)
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Count(err.Error(), "\n") != strings.Count(want, "\n") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestOnly(t *testing.T) {
	t.Parallel()
	const file = `
- {id: base, run: x}
- {id: up, run: x, each: svc/*/, needs: base}
- {id: one, run: x, needs: up/svc/b}
- {id: all, run: x, needs: up}
- {id: "[id]", run: x}`
	for only, want := range map[string]string{
		"up":        "base up/svc/a up/svc/b",
		"up/*":      "base up/svc/a up/svc/b",
		"up/**/a":   "base up/svc/a",
		"one":       "base up/svc/b one",
		"al?":       "base up/svc/a up/svc/b all",
		"[id] base": "base [id]",
		"base bose": `f: --only "bose" matches no task; did you mean "base"?`,
		"[":         `f: --only "[" is not a valid glob`,
	} {
		tasks, err := parse(file, strings.Fields(only)...)
		got := ids(tasks)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("--only %s: got %q, want %q", only, got, want)
		}
	}
}

func TestPathsAreListedOnlyForGlobs(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken")
	o := taskfile.Options{Paths: func() ([]string, error) { return nil, broken }}
	for each, want := range map[string]error{"[a]": nil, "a": broken} {
		if _, err := taskfile.Parse("f", fmt.Appendf(nil, "- {id: a, run: x, each: %s}", each), o); !errors.Is(err, want) {
			t.Errorf("each: %s: got %v, want %v", each, err, want)
		}
	}
}
