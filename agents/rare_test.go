package agents

import (
	"context"
	"slices"
	"strings"
	"testing"
)

func TestRareTools(t *testing.T) {
	t.Parallel()
	f := newFixture(t,
		calls("UseTool", `{"name": "Greet"}`, "UseTool", `{"name": "hello"}`, "UseTool", `{}`),
		calls("UseTool", `{"name": "Greet", "input": {"who": "one"}}`, "UseTool", `{"name": "Greet", "input": "{\"who\": \"two\"}"}`, "Greet", `{"who": "three"}`),
		calls("UseTool", `{"name": "Greet", "input": {}}`, "UseTool", `{"name": "Greet", "input": {"who": "enemy"}}`,
			"UseTool", `{"name": "Banned", "input": {}}`, "UseTool", `{"name": "Banned"}`),
		reply{Text: "Done."},
	)
	var err error
	if f.Kit, err = LoadKit(KitSources{Env: f.Env, Rules: []Rule{{Decision: "deny", Text: "Greet(enemy)"}, {Decision: "deny", Text: "Banned"}}}); err != nil {
		t.Fatal(err)
	}
	type input struct {
		Who string `json:"who"`
	}
	f.Tools = []Tool{NewTool(ToolSpec{Name: "Greet", Description: "Says hello. Be polite.", Argument: "who", Rare: true},
		func(_ context.Context, _ Call, in input) (string, error) { return "greeted " + in.Who, nil })}
	f.addTool(ToolSpec{Name: "Banned", Rare: true}, func(context.Context, Call) (string, error) { return "ran", nil })
	f.finishes("Done.")

	if first := f.request(0).Tools; slices.Contains(first, "Greet") || !slices.Contains(first, "UseTool") || !slices.Equal(first, f.request(3).Tools) {
		t.Errorf("offered %s, then %s", first, f.request(3).Tools)
	}
	f.told(1, "Be polite.", `"required":["who"]`, "- Greet: Says hello.", "invalid input")
	f.told(2, "greeted one", "greeted two", "greeted three")
	f.told(3, "who is missing", "refused by Greet(enemy)", `no tool "Banned"`, `no tool "Banned"`)
	entries, _ := f.store.Load(t.Context())
	if !slices.ContainsFunc(entries, func(e Entry) bool { return strings.Contains(e.Text(), "→ Greet\n→ Greet\n→ Greet") }) {
		t.Error("the log does not name the real tool")
	}
}

func TestRareToolRejoinsAfterACrash(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("UseTool", `{"name": "Wait", "input": {}}`), reply{Text: "Done."})
	f.addTool(ToolSpec{Name: "Wait", Rare: true, Rejoin: true}, func(context.Context, Call) (string, error) { return "joined", nil })
	f.store.crashAt = 3
	if _, err := f.run(); err == nil {
		t.Fatal("it did not crash")
	}
	f.store.crashAt = 0
	f.finishes("Done.")
	f.told(1, "joined")
}
