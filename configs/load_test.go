package configs_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"coppice/configs"
)

const userFile = "home/.config/coppice/config.yaml"

type files map[string]string

func write(t *testing.T, content files) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range content {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// load takes flags and variables in one list, told apart by their dashes.
func load(t *testing.T, content files, words ...string) (configs.Config, configs.Origins, error) {
	t.Helper()
	root := write(t, content)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	configs.AddFlags(flags)
	if err := flags.Parse(words); err != nil {
		t.Fatal(err)
	}
	return configs.Load(configs.Sources{Root: root, Env: append(flags.Args(), "HOME="+root+"/home"), Flags: flags, Trusted: true})
}

func TestDefaultsIgnoreThisProcess(t *testing.T) {
	t.Setenv("COPPICE_GATE", "false")
	got, _, err := configs.Load(configs.Sources{Env: []string{"COPPICE_RUN=k3", "COPPICE_AGENT=a", "COPPICE_WORKTREES=1", "=odd"}})
	want := configs.Config{
		GateTimeout: configs.Duration(30 * time.Minute), GateParallel: 1, SetupInputs: got.SetupInputs, Parallel: 8, Retries: 2, Reflection: true,
		Land: "merge", Regenerate: []configs.Regenerate{}, Runner: "builtin", Model: "sonnet", MaxTurns: 200,
		PermissionMode: "acceptEdits", BudgetUSD: 20, Worktrees: configs.Worktrees{Strategy: "auto"},
		LSP: configs.LSP{MaxServers: 4}, Search: configs.Search{Engine: "provider"},
		MaxDepth: 3, MaxAgents: 200, Protected: got.Protected, GateSandbox: true,
		Cron: configs.Cron{DailyBudgetUSD: 50, MaxFailures: 3, MaxWait: configs.Duration(4 * time.Hour)}, Notify: configs.Notify{Format: "slack"},
	}
	want.GateLabels, want.Worker = []string{}, configs.Worker{Parallel: 8, Labels: []string{}, Lease: configs.Duration(20 * time.Second)}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" || got.SetupInputs[0] != "go.mod" {
		t.Errorf("error %v, diff %s", err, diff)
	}
}

func TestEveryKeyIsReadAndStored(t *testing.T) {
	t.Parallel()
	got, origins, err := load(t, files{userFile: "plugins: ~/mod", configs.FileName: `
target: 1.10
gate: true
gate_timeout: 1h 30m
setup: &install npm ci
setup_inputs: ./a,b.json
parallel: "010"
retries: 0
land: PR
remote: origin
regenerate:
  - {paths: Lock.json, run: *install}
runner: builtin
model: gpt-4.1
max_turns: 1_000
permission_mode: bypass
budget_usd: 0.5
max_depth: 1
max_agents: 5
permissions: {allow: Read, ask: Edit, deny: Bash}
protected: ci/**
sandbox: {domains: example.com, writable: /cache, hidden: ~/private}
gate_sandbox: no
worktrees: {strategy: reuse}
lsp: {max_servers: 0}
search: {engine: searxng, url: "http://localhost:8888"}
gate_parallel: 3
review: Plan
reflection: no
cron: {daily_budget_usd: 7, max_failures: 1, max_wait: 1m, listen: 8377}
keys: {file: ~/keys, command: pass}
notify: {desktop: yes, webhook: "${HOOK}", format: ntfy, command: mail}
jobs: {name: n, cron: "@daily", file: ./a.yaml, overlap: queue, budget_usd: 1, deny: [Bash, Edit]}
fallback_model: small
providers: {local: {url: "http://localhost/v1"}}
aliases: {small: local/tiny}
runners: {pi: {kind: command, command: [pi, "{{prompt}}"], env: {A: b}, files: [.pi/], model: m, silence: 1m}}
models: {small: {context: 4096}}
metrics: {listen: 9464}
traces: {endpoint: "http://localhost:4318"}
project: shop
nats: {url: ["tls://a:1", "nats://b"], credentials: /c, nkey: /n, token_file: /t, tls: {ca: /ca, cert: /cert, key: /key}, replicas: 5}
worker: {parallel: 0, labels: [linux, "gpu,linux"], gates: yes, lease: 5s}
gate_labels: linux
`})
	want := configs.Config{
		Target: "1.10", Gate: "true", GateTimeout: configs.Duration(90 * time.Minute), Setup: "npm ci",
		SetupInputs: []string{"./a,b.json"}, Parallel: 10, GateParallel: 3, Review: "Plan", Land: "pr", Remote: "origin",
		Regenerate: []configs.Regenerate{{Paths: []string{"Lock.json"}, Run: "npm ci"}},
		Runner:     "builtin", Model: "gpt-4.1", MaxTurns: 1000, PermissionMode: "bypassPermissions", BudgetUSD: 0.5,
		Search:    configs.Search{Engine: "searxng", URL: "http://localhost:8888"},
		Worktrees: configs.Worktrees{Strategy: "reuse"}, MaxDepth: 1, MaxAgents: 5, Protected: []string{"ci/**"}, Plugins: []string{"~/mod"},
		Sandbox: configs.Sandbox{Domains: []string{"example.com"}, Writable: []string{"/cache"}, Hidden: []string{"~/private"}},
	}
	rules := func(text string) []configs.Rule { return []configs.Rule{{Text: text, Source: ".coppice.yaml:20"}} }
	want.Permissions = configs.Permissions{Allow: rules("Read"), Ask: rules("Edit"), Deny: rules("Bash")}
	want.Cron = configs.Cron{DailyBudgetUSD: 7, MaxFailures: 1, MaxWait: configs.Duration(time.Minute), Listen: "8377"}
	want.Runners = []configs.Runner{{
		Name: "pi", Kind: "command", Command: []string{"pi", "{{prompt}}"}, Env: []string{"A=b"}, Files: []string{".pi/"}, Model: "m", Silence: configs.Duration(time.Minute),
	}}
	want.Keys, want.Sandbox.Hidden = configs.Keys{File: "~/keys", Command: "pass"}, append(want.Sandbox.Hidden, "~/keys")
	want.Project, want.Sandbox.Hidden = "shop", append(want.Sandbox.Hidden, "/c", "/n", "/t", "/cert", "/key")
	want.Metrics.Listen, want.Traces.Endpoint = "9464", "http://localhost:4318"
	want.NATS = configs.NATS{
		URL: "tls://a:1,nats://b", Credentials: "/c", NKey: "/n", TokenFile: "/t", TLS: configs.TLS{CA: "/ca", Cert: "/cert", Key: "/key"}, Replicas: 5,
	}
	want.GateLabels = []string{"linux"}
	want.Worker = configs.Worker{Labels: []string{"gpu", "linux"}, Gates: true, Lease: configs.Duration(5 * time.Second)}
	want.Notify = configs.Notify{Desktop: true, Webhook: "${HOOK}", Format: "ntfy", Command: "mail"}
	want.FallbackModel, want.Providers = "small", []configs.Provider{{Name: "local", URL: "http://localhost/v1", API: "chat"}}
	want.Aliases, want.Models = []configs.Alias{{Name: "small", Model: "local/tiny"}}, []configs.ModelSpec{{Name: "small", Context: 4096}}
	want.Jobs = []configs.Job{{
		Name: "n", Cron: "@daily", File: "a.yaml", Overlap: "queue", Flags: map[string][]string{"budget-usd": {"1"}, "deny": {"Bash", "Edit"}},
	}}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(configs.Job{}, "Source")); err != nil || diff != "" {
		t.Fatalf("error %v, diff %s", err, diff)
	}
	for _, origin := range origins {
		if origin.Source == "default" {
			t.Errorf("this test does not set %s", origin.Key)
		}
	}

	stored, _ := json.Marshal(got)
	var decoded configs.Config
	if err := json.Unmarshal(stored, &decoded); err != nil || !cmp.Equal(want, decoded) || !strings.Contains(string(stored), `"1h30m"`) {
		t.Errorf("stored as %s, read back with error %v", stored, err)
	}
}

func TestPrecedence(t *testing.T) {
	t.Parallel()
	both := files{userFile: "gate: user\nworktrees: {strategy: reuse}", configs.FileName: "worktrees: {}\ngate: repository"}
	for _, c := range []struct {
		files              files
		words              []string
		key, value, source string
	}{
		{nil, nil, "gate_timeout", "30m", "default"},
		{files{userFile: "gate: user", configs.FileName: "gate:"}, nil, "gate", "user", "config.yaml:1"},
		{files{userFile: "gate: user", configs.FileName: `gate: ""`}, nil, "gate", "", ".coppice.yaml:1"},
		{files{configs.FileName: "setup_inputs: []", ".coppice.yml": "x"}, nil, "setup_inputs", "[]", ".coppice.yaml:1"},
		{both, nil, "gate", "repository", ".coppice.yaml:2"},
		{both, nil, "worktrees.strategy", "reuse", "config.yaml:2"},
		{both, []string{"COPPICE_WORKTREES_STRATEGY=auto"}, "worktrees.strategy", "auto", "COPPICE_WORKTREES_STRATEGY"},
		{both, []string{"COPPICE_GATE="}, "gate", "repository", ".coppice.yaml:2"},
		{both, []string{"COPPICE_GATE=variable"}, "gate", "variable", "COPPICE_GATE"},
		{both, []string{"COPPICE_GATE=variable", "--gate", "a: [b"}, "gate", "a: [b", "--gate"},
		{both, []string{"--gate", ""}, "gate", "", "--gate"},
		{both, []string{"--gate", " "}, "gate", "", "--gate"},
	} {
		_, origins, err := load(t, c.files, c.words...)
		if err != nil {
			t.Fatal(err)
		}
		for _, origin := range origins {
			if origin.Key == c.key && (origin.Value != c.value || filepath.Base(origins.Of(c.key)) != c.source) {
				t.Errorf("%v %v: got %+v, want %q from %s", c.files, c.words, origin, c.value, c.source)
			}
		}
	}
}

func TestMistakesInFiles(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"land: pr\nparallle: 2":                `:2: unknown key "parallle"; did you mean "parallel"?`,
		"worktrees:\n  stratgy: auto":          `:2: unknown key "stratgy"; did you mean "strategy"?`,
		"worktrees: reuse":                     `:1: worktrees: want "key: value" pairs (strategy)`,
		"worktrees: {strategy: symlink}":       `:1: strategy: unknown value "symlink"; known: auto, reuse, overlay, clone`,
		"gate: a\ngate: b":                     `:2: duplicate key "gate"`,
		"gate:\n  - a\n  - b":                  ":1: gate: want text, not a list",
		"parallel: 0":                          ":1: parallel: want a whole number from 1 to 10000",
		"parallel: 1.5":                        ":1: parallel: want a whole number",
		"parallel: true":                       ":1: parallel: want a number",
		"budget_usd: NaN":                      ":1: budget_usd: want a number",
		"budget_usd: -1":                       ":1: budget_usd: want 0 or more",
		"gate_timeout: 30":                     ":1: gate_timeout: want a positive duration with a unit",
		"land: marge":                          `:1: land: unknown value "marge"; did you mean "merge"?`,
		"model: ''":                            ":1: model: the value is empty",
		"protected: ['!a']":                    `:1: protected: "!a" cannot take paths out again`,
		"setup_inputs:\n- a\n- 'b['":           `:3: setup_inputs: "b[" is not a valid glob`,
		"regenerate:\n- paths: [a]":            ":2: regenerate: each entry needs both paths and run",
		"regenerate:\n- run: x\n  path: a":     `:3: unknown key "path"; did you mean "paths"?`,
		"gate: x\n" + strings.Repeat("#", 2e6): ": the file is larger than the limit of 1.0 MiB",

		"gate: go\u00a0test":                       ":1: gate: the command has a no-break space",
		"setup: npm\u00a0ci":                       ":1: setup: the command has a no-break space",
		"regenerate:\n- {paths: a, run: b\u00a0c}": ":2: run: the command has a no-break space",
	} {
		_, _, err := load(t, files{configs.FileName: text})
		if err == nil || !strings.HasPrefix(err.Error(), configs.FileName+want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestEverySourceNamesItself(t *testing.T) {
	t.Parallel()
	_, _, err := load(t, files{userFile: "\nretries: x", ".coppice.yml": "gate: x"}, "COPPICE_RETRIES=-1", "--retries=many")
	for _, want := range []string{
		"config.yaml:2: retries: want", ".coppice.yml is not read; rename it to .coppice.yaml", "COPPICE_RETRIES: want", "--retries: want",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
}

func TestDurationText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"0s", "10s", "30m", "1m30s", "10h", "1h10m", "250ms"} {
		var d configs.Duration
		if err := d.UnmarshalText([]byte(text)); err != nil || d.String() != text {
			t.Errorf("%s became %s, %v", text, d, err)
		}
	}
}

func TestStateDir(t *testing.T) {
	t.Parallel()
	for env, want := range map[string]string{
		"HOME=/h XDG_STATE_HOME=/s":       "/s/coppice",
		"HOME=/h XDG_STATE_HOME=relative": "/h/.local/state/coppice",
		"":                                "",
	} {
		if got, err := configs.StateDir(strings.Fields(env)); got != want || (err != nil) != (want == "") {
			t.Errorf("StateDir(%q) = %q, %v", env, got, err)
		}
	}
}
