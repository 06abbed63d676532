package permission

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"coppice/agents/internal/grade"
	"coppice/agents/internal/rule"
	"coppice/internal/gittest"
)

var aliases = map[string]string{
	"st": "status -s", "lg": `log --format="%h %s"`, "ci": "commit", "wipe": "clean -fdx", "up": "-C . push", "again": "up",
	"sneak": "!f() { git push; }; f", "loop": "loop", "push": "status",
}

// newPolicy returns mode default with no rules and no sandbox, in a worktree with some files.
func newPolicy(t testing.TB) (Policy, *gittest.Repo) {
	repo := gittest.New(t, map[string]string{
		"a.txt": "a\n", "src/main.go": "package main\n", "src/util.go": "", "build.sh": "#!/bin/sh\n", "go.sum": "",
		".env": "KEY=1\n", "secrets/key": "", "bare/HEAD": "",
	})
	repo.Sh("mkdir -p nested/.git ../beside ~/.ssh && touch ../outside ../beside/notes ~/.ssh/key && ln -s ../outside out-link && ln -s .env env-link")
	home := filepath.Join(filepath.Dir(repo.Dir), "home")
	return Policy{
		Authority: Authority{Mode: Default},
		Places:    Places{Worktree: repo.Dir, Home: home, Hidden: []string{home + "/.ssh"}},
		Shell:     grade.Shell{Dir: repo.Dir, Root: repo.Dir, Home: home, Alias: func(_, name string) string { return aliases[strings.ToLower(name)] }},
	}, repo
}

// parseRules reads rules such as "deny Bash(rm *)". The decision "always" is a person's approval.
func parseRules(t testing.TB, lines ...string) rule.Set {
	t.Helper()
	var rules rule.Set
	for _, line := range lines {
		decision, text, _ := strings.Cut(line, " ")
		r, err := rule.Parse(strings.Replace(decision, "always", rule.Allow, 1), text, "test")
		if err != nil {
			t.Fatal(err)
		}
		r.Approved = decision == "always"
		rules = append(rules, r)
	}
	return rules
}

func bash(command string) Request {
	return Request{Tool: "Bash", Effect: RunsCommands, Command: command}
}

// commandTable returns the commands of testdata/commands.txt by their headings.
func commandTable(t *testing.T) map[string][]string {
	data, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	table, heading := map[string][]string{}, ""
	for block := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
		if lines := strings.Split(block, "\n"); !strings.HasPrefix(block, "#") {
			heading = strings.Trim(lines[0], "[]")
			for _, line := range lines[1:] {
				table[heading] = append(table[heading], strings.NewReplacer("⏎", "\n", "␍", "\r").Replace(line))
			}
		}
	}
	return table
}

var (
	allowing = []string{
		"allow Bash(go test *)", "allow Bash(npm run:*)", "allow Bash(make)", "allow Bash(./build.sh *)", "allow Bash(~/bin/tool *)",
		"allow Bash(git add *)", "allow Bash(git commit *)", "allow Bash(git status *)", "allow Bash(git diff --output*)",
		"allow Bash(sudo apt *)", "allow Bash(RUSTFLAGS=-g cargo *)", "allow Bash(export *)", "allow Bash(export GOFLAGS=-race)",
		"allow Bash(sed *)", "allow Bash(find *)", "allow Bash(find src -name *.tmp -delete)", `allow Bash(find src -name \*.tmp -delete)`,
		"allow Bash(sh -c *)", "allow Bash(timeout *)", "allow Bash(watch *)", "allow Edit(out/**)", "allow Read(../beside/**)",
	}
	forbidding = []string{
		"deny Bash(git push *)", "deny Bash(npm publish:*)", "deny Bash(curl * | sh)", "ask Bash(docker *)",
		"deny Read(./.env)", "deny Read(secrets/**)", "deny Edit(go.sum)",
	}
)

func TestCommands(t *testing.T) {
	base, _ := newPolicy(t)
	type trial struct {
		mode               string
		confined, planning bool
		rules              []string
		want               string
	}
	trials := map[string][]trial{
		"read-only": {
			{mode: Default, want: rule.Allow},
			{mode: Default, planning: true, rules: forbidding, want: rule.Allow},
		},
		"allowed by the rules": {
			{mode: Default, want: rule.Ask},
			{mode: Default, rules: allowing, want: rule.Allow},
		},
		"asks in spite of the rules": {{mode: Default, rules: allowing, want: rule.Ask}},
		"denied": {
			{mode: Default, rules: append([]string{"allow Bash"}, forbidding...), want: rule.Deny},
			{mode: AcceptEdits, confined: true, rules: forbidding, want: rule.Deny},
			{mode: Bypass, rules: forbidding, want: rule.Deny},
		},
		"asks even in the sandbox": {
			{mode: AcceptEdits, confined: true, want: rule.Allow},
			{mode: AcceptEdits, confined: true, rules: forbidding, want: rule.Ask},
		},
		"runs in the sandbox": {
			{mode: AcceptEdits, confined: true, rules: forbidding, want: rule.Allow},
			{mode: AcceptEdits, want: rule.Ask},
		},
		"asks even under bypass": {{mode: Bypass, rules: []string{"allow Bash"}, want: rule.Ask}},
	}
	table := commandTable(t)
	if len(table) != len(trials) {
		t.Fatalf("the table has %d headings, want %d", len(table), len(trials))
	}
	for heading, commands := range table {
		if trials[heading] == nil {
			t.Errorf("no trial for %q", heading)
		}
		for _, tt := range trials[heading] {
			p := base
			p.Mode, p.Confined, p.Planning, p.Rules = tt.mode, tt.confined, tt.planning, parseRules(t, tt.rules...)
			for _, command := range commands {
				if v := p.Decide(bash(command)); v.Decision != tt.want {
					t.Errorf("%s: %q in %s: got %s (%s %s), want %s", heading, command, tt.mode, v.Decision, v.Why, v.Rule, tt.want)
				}
			}
		}
	}
}

func TestApprovingTheSuggestedRuleSettlesACommand(t *testing.T) {
	p, _ := newPolicy(t)
	for _, command := range commandTable(t)["asks in spite of the rules"] {
		p.Rules = nil
		p.Rules = parseRules(t, "always "+p.Decide(bash(command)).Suggest)
		if v := p.Decide(bash(command)); v.Decision != rule.Allow {
			t.Errorf("%q: %s still gives %s", command, p.Rules[0].Text, v.Decision)
		}
		if v := p.Decide(bash("mkdir other; " + command)); v.Decision == rule.Allow {
			t.Errorf("%s allows another command", p.Rules[0].Text)
		}
	}
}

func TestReadOnlyCommandsChangeNoFile(t *testing.T) {
	gittest.Tools(t, "bash")
	_, repo := newPolicy(t)
	const snapshot = `find .. -path ../repo/.git/index -o -type f -exec cksum {} + -o -print | sort`
	before := repo.Sh(snapshot)
	for _, command := range commandTable(t)["read-only"] {
		_, _, _ = repo.Try("bash", "-c", command) // some fail, and some programs may be missing
	}
	if after := repo.Sh(snapshot); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}
