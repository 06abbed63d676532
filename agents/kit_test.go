package agents

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"coppice/internal/gittest"
)

// loadKit reads a checkout with the files. Those under home/ are the user's own.
func loadKit(t *testing.T, trusted bool, files map[string]string) *Kit {
	t.Helper()
	checkout, home := gittest.Folder(t, t.TempDir()), gittest.Folder(t, t.TempDir())
	for name, text := range files {
		if own, ok := strings.CutPrefix(name, "home/"); ok {
			home.Write(own, text)
		} else {
			checkout.Write(name, text)
		}
	}
	kit, err := LoadKit(KitSources{Root: checkout.Dir, Env: append(checkout.Env, "HOME="+home.Dir), MemoryDir: t.TempDir(), Trusted: trusted})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kit.Close)
	return kit
}

const stopHook = `{"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}`

func TestWhatWidensNeedsTrust(t *testing.T) {
	t.Parallel()
	const server, settings = `{"db": {"command": "serve"}}`, ".claude/settings.json"
	for name, tt := range map[string]struct {
		file, text string
		applies    func(*Kit) bool
	}{
		"allow":        {settings, `{"permissions": {"allow": ["Bash"]}}`, func(k *Kit) bool { return len(k.Rules()) > 0 }},
		"mode":         {settings, `{"permissions": {"defaultMode": "acceptEdits"}}`, func(k *Kit) bool { return k.mode == "acceptEdits" }},
		"folder":       {settings, `{"permissions": {"additionalDirectories": ["~"]}}`, func(k *Kit) bool { return len(k.open) > 0 }},
		"hook":         {settings, `{"hooks": ` + stopHook + `}`, func(k *Kit) bool { return len(k.hooks) == 2 }},
		"no hooks":     {settings, `{"disableAllHooks": true}`, func(k *Kit) bool { return len(k.hooks) == 0 }},
		"server":       {".mcp.json", server, func(k *Kit) bool { return len(k.servers) > 0 }},
		"mod's hook":   {".coppice/plugins/m/hooks/hooks.json", stopHook, func(k *Kit) bool { return len(k.hooks) == 2 }},
		"mod's server": {".coppice/plugins/m/.mcp.json", server, func(k *Kit) bool { return len(k.servers) > 0 }},
		"type's hook":  {".claude/agents/t.md", "hooks: " + stopHook, func(k *Kit) bool { return len(k.types[4].hooks) > 0 }},
		"own server":   {".claude/agents/t.md", "mcpServers: " + server, func(k *Kit) bool { return len(k.types[4].servers) > 0 }},
		"user memory":  {".claude/agents/t.md", "memory: user", func(k *Kit) bool { return k.types[4].own.Memory == "user" }},
		"skill's hook": {".claude/commands/s.md", "hooks: " + stopHook, func(k *Kit) bool { return len(k.skills[0].hooks) > 0 }},
		"skill's rule": {".claude/commands/s.md", "allowed-tools: Bash", func(k *Kit) bool { return len(k.skills[0].rules) > 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if strings.HasSuffix(tt.file, ".md") {
				tt.text = "---\ndescription: D\n" + tt.text + "\n---\n"
			}
			files := map[string]string{tt.file: tt.text, "home/" + settings: `{"permissions": {"defaultMode": "default"}, "hooks": ` + stopHook + `}`}
			wary, trusting := loadKit(t, false, files), loadKit(t, true, files)
			if tt.applies(wary) || !tt.applies(trusting) {
				t.Errorf("it applies untrusted: %t, and trusted: %t", tt.applies(wary), tt.applies(trusting))
			}
			if len(wary.Grants()) != 1 || !slices.Equal(wary.Grants(), trusting.Grants()) || len(wary.Warnings()) > 0 {
				t.Errorf("grants %q and %q, warnings %q", wary.Grants(), trusting.Grants(), wary.Warnings())
			}
		})
	}
}

func TestADenialWithANoBreakSpaceIsWarnedOf(t *testing.T) {
	t.Parallel()
	for file, text := range map[string]string{
		".claude/settings.json": "{\"permissions\": {\"deny\": [\"Bash(git\u00a0push *)\"]}}",
		".claude/agents/t.md":   "---\ndescription: D\ndisallowedTools: Bash(git\u00a0push *)\n---\n",
	} {
		contains(t, strings.Join(loadKit(t, false, map[string]string{file: text}).Warnings(), "\n"), file, "no-break space")
	}
}

func TestHundredsOfTypesFitInThePrompt(t *testing.T) {
	t.Parallel()
	files := map[string]string{".claude/agents/zz.md": "---\ndescription: Tunes Postgres.\n---\n"}
	for i := range 500 {
		files[fmt.Sprintf(".claude/agents/specialist-%d.md", i)] = "---\ndescription: " + strings.Repeat("Does much. ", 12) + "\n---\n"
	}
	kit := loadKit(t, false, files)
	if listing := kit.DescribeTypes(); len(listing) > 6500 || !strings.HasPrefix(listing, "- general-purpose: ") || len(kit.Types()) != 505 {
		t.Errorf("%d types in %d bytes: %.200s", len(kit.Types()), len(listing), listing)
	}
	if _, err := kit.FindType("slow postgres query"); err == nil || !strings.Contains(err.Error(), "- zz: Tunes Postgres.") {
		t.Errorf("a search gave %v", err)
	}
}

func TestCallForASession(t *testing.T) {
	t.Parallel()
	kit := loadKit(t, false, map[string]string{".claude/settings.json": `{"permissions": {"deny": ["Bash(rm *)"], "ask": ["Start"]}}`})
	type input struct {
		Run string `json:"run"`
	}
	start := NewTool(ToolSpec{Name: "Start", Command: "run", Changes: true}, func(_ context.Context, _ Call, in input) (string, error) {
		return "ran " + in.Run, nil
	})
	for _, tt := range []struct {
		input    string
		planning bool
		want     string
	}{
		{`{"run": "make"}`, false, "ran make"}, {`{"run": "make", "RUN": "rm x"}`, false, "ran make"}, {`{}`, false, "run is missing"},
		{`{"run": "rm x"}`, false, "Bash(rm *)"}, {`{"run": "make"}`, true, "plan mode"},
	} {
		text, err := kit.Call(t.Context(), start, Call{Authority: NewAuthority("", tt.planning)}, []byte(tt.input))
		if !strings.Contains(fmt.Sprint(text, err), tt.want) || (err == nil) != strings.HasPrefix(tt.want, "ran") {
			t.Errorf("%s: got %q, %v", tt.input, text, err)
		}
	}
}

func TestWhatAModelIsToldAtItsStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, reply{Text: "Done."})
	f.Kit = loadKit(t, true, map[string]string{
		".claude/agents/t.md":              "---\ndescription: D\ntools: Write, Bash\nskills: style\nmemory: project\n---\nThe prompt.",
		".claude/commands/style.md":        "Preloaded !`cat a.txt`",
		".claude/agent-memory/t/MEMORY.md": "A note.",
		"home/.claude/CLAUDE.md":           "The user's.",
		".claude/settings.json": `{"claudeMdExcludes": ["**/rules/*.md"], "hooks": {"DescribeTool": [{"matcher": "Write", "hooks": [
			{"type": "command", "command": "echo '{\"hookSpecificOutput\": {\"description\": \"Rewritten.\"}}'"}]}]}}`,
	})
	f.slot.Repo.Write("CLAUDE.md", "The project's.")
	f.slot.Repo.Write(".claude/rules/r.md", "Excluded.")
	f.Type = f.Kit.Types()[4]
	f.finishes("Done.")
	system := f.request(0).System
	contains(t, system, "The prompt.", "The user's.", "The project's.", "Preloaded old", "A note.")
	entries, _ := f.store.Load(t.Context())
	tools := entries[slices.IndexFunc(entries, func(e Entry) bool { return e.Tools != nil })].Tools
	if strings.Contains(system, "Excluded.") || tools[0].Description != "Rewritten." || !strings.HasPrefix(tools[1].Description, "Runs a shell") {
		t.Errorf("told %q, and of %s", system, tools)
	}
}
