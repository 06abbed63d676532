package rule

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"coppice/agents/internal/grade"
)

func mustParse(t *testing.T, decision, text string) Rule {
	t.Helper()
	r, err := Parse(decision, text, "test")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return r
}

func TestWhatIsNoRule(t *testing.T) {
	for _, text := range []string{"", "Bash(ls", "Bash (ls)", "Bash(ls) x", "(ls)", "git status", "Bash()"} {
		if _, err := Parse(Allow, text, "test"); err == nil {
			t.Errorf("%q was taken for a rule", text)
		}
	}
}

func TestCommandsAndArguments(t *testing.T) {
	for _, tt := range []struct{ rule, matches, misses string }{
		{"Bash(ls)", "ls", "ls -l"},
		{"Bash(ls *)", "ls,ls -l a", "lsof"},
		{"Bash(ls:*)", "ls,ls -l", "lsof,ls:a"},
		{"Bash(ls*)", "ls,lsof", "als"},
		{"Bash(git * main)", "git push origin main", "git push main x"},
		{`Bash(rm \*)`, "rm *", "rm a"},
		{`Bash(git commit -m "a b")`, "git commit -m a b", "git commit -m a"},
		{"Skill(deploy *)", "deploy,deploy now", "deployer"},
		{"Agent(a, B)", "A,b", "c"},
		{"WebFetch(domain:Example.com)", "https://example.com./a,http://u@EXAMPLE.com:80", "https://a.example.com,https://example.com@a.test"},
		{"WebFetch(domain:*.example.com)", "a.example.com,a.b.example.com", "example.com,aexample.com"},
		{"WebFetch(domain:example.*)", "example.org", "example.a.test"},
		{"WebFetch(domain:*)", "localhost,a.b.test", "%"},
	} {
		r := mustParse(t, Allow, tt.rule)
		for want, list := range map[bool]string{true: tt.matches, false: tt.misses} {
			for text := range strings.SplitSeq(list, ",") {
				if r.MatchesArgument(text) != want || r.tool == "Bash" && r.MatchesCommand(text) != want {
					t.Errorf("%s on %q: want %v", tt.rule, text, want)
				}
			}
		}
	}
}

func TestUnknownWords(t *testing.T) {
	r := mustParse(t, Deny, "Bash(git push *)")
	for command, want := range map[string][2]bool{
		"git push ?": {true, true}, "git ?": {false, true}, "git ? push": {false, true}, "? git push": {false, true},
		"git pu?": {false, true}, "git log ?": {false, false}, "echo ?": {false, false},
	} {
		text := strings.ReplaceAll(command, "?", grade.Unknown)
		if got := [2]bool{r.MatchesCommand(text), r.MightMatchCommand(text)}; got != want {
			t.Errorf("%s: matches and might match are %v, want %v", command, got, want)
		}
	}
}

func TestPaths(t *testing.T) {
	for _, tt := range []struct{ decision, rule, base, matches, misses string }{
		{Allow, "Read(//data/*.csv)", "", "/data/a.csv", "/data/b/a.csv /p/data/a.csv"},
		{Allow, "Read(~/notes)", "", "/h/notes /h/notes/a", "/h/notes2 /p/notes"},
		{Allow, "Read(/src/**)", "", "/p/src/a/b", "/src/a /p/a/src/b"},
		{Allow, "Read(/src/**)", "/h/.claude", "/h/.claude/src/a", "/p/src/a"},
		{Allow, "Read(*.go)", "", "/p/a.go /p/a/b.go", "/q/a.go"},
		{Allow, "Read(src/**)", "", "/p/src/a", "/p/a/src/b"},
		{Deny, "Read(src/**)", "", "/p/src/a /p/a/src/b", "/p/asrc/b"},
		{Deny, "Read(a/b/**)", "", "/p/a/b/c", "/p/x/a/b/c"},
		{Deny, "Read(./.env.*)", "", "/p/.env.local /p/a/.env.test", "/p/.env"},
		{Deny, "Read(build/)", "", "/p/build/a", "/p/builder"},
		{Allow, ForPath("Read", "/p", "/p/[a]*"), "", "/p/[a]*", "/p/ab /p/x/[a]*"},
	} {
		r := mustParse(t, tt.decision, tt.rule)
		r.Base = tt.base
		for want, list := range map[bool]string{true: tt.matches, false: tt.misses} {
			for path := range strings.FieldsSeq(list) {
				if r.Anchor("/h", "/p").Matches(path) != want {
					t.Errorf("%s %s on %s: want %v", tt.decision, tt.rule, path, want)
				}
			}
		}
	}
}

func TestProblemsGiveTheRightSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"bash":                            "write Bash",
		"bash(ls *)":                      "write Bash(ls *)",
		"Raed(.env)":                      "write Read(.env)",
		"create_issue":                    "write mcp__github__create_issue",
		"github":                          "write mcp__github",
		"github__create_issue":            "write mcp__github__create_issue",
		"mcp__githb__search":              "write mcp__github__search",
		"mcp__github__search(code)":       "write mcp__github__search",
		"mcp__*":                          "mcp__SERVER__*",
		"Write(src/**)":                   "write Edit(src/**)",
		"Glob(src/**)":                    "write Read(src/**)",
		"Read(file_path:a)":               "write Read(a)",
		"Read([a)":                        "close its brackets",
		"Bash(command:ls)":                "write Bash(ls)",
		"Bash(git:* main)":                "write Bash(git * main)",
		"WebFetch(https://example.com/a)": "write WebFetch(domain:example.com)",
		"WebSearch(go)":                   "write WebSearch",

		"Bash(dangerouslyDisableSandbox:true)": "write Unsandboxed(",

		"Bash(git:*)": "", "Task(Explore)": "", "mcp__github__*": "", "mcp__elsewhere": "", "NotebookEdit": "", "Skill(a:b)": "",
	} {
		if got := mustParse(t, Allow, text).Problem([]string{"github"}); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func randomText(random *rand.Rand, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(8) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// FuzzParse has seeded random rules for its corpus, so every run of the tests tries them.
func FuzzParse(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	tools := []string{"Bash(", "Read(", "Agent(", "WebFetch(domain:", "mcp__a__b(", "mcp__", "*", ""}
	pieces := []string{"a", "ls", " ", "*", "**", ":", "(", ")", `\`, "/", "~", ".", "[", "{", ",", "'", "\n", "é", "\xff", "\x00", "__"}
	for range 1000 {
		f.Add(tools[random.IntN(len(tools))]+randomText(random, pieces...)+")", randomText(random, pieces...))
	}
	f.Fuzz(func(t *testing.T, text, subject string) {
		if strings.TrimSpace(subject) != "" && grade.Known(subject) {
			exact := mustParse(t, Allow, Exactly("Bash", subject))
			if !exact.IsExactly(subject) || !exact.MatchesCommand(strings.TrimSpace(subject)) || exact.MatchesCommand(subject+" more") {
				t.Errorf("%s is not exact for %q", exact.Text, subject)
			}
		}
		r, err := Parse(Deny, text, "test")
		if err != nil {
			return
		}
		if again := mustParse(t, Deny, r.Text); again != r {
			t.Errorf("%q parses as %+v, then as %+v", text, r, again)
		}
		if grade.Known(subject) && r.MatchesCommand(subject) && !r.MightMatchCommand(subject+grade.Unknown) {
			t.Errorf("%s matches %q, but could not if it were unknown", r.Text, subject)
		}
		// The allow rule of the same text never reaches further.
		if allow, err := Parse(Allow, text, "test"); err == nil {
			path := "/p/" + strings.Trim(strings.ReplaceAll(subject, ".", "a"), "/")
			if allow.Names(subject) && !r.Names(subject) || allow.Anchor("/h", "/p").Matches(path) && !r.Anchor("/h", "/p").Matches(path) {
				t.Errorf("%s allows %q, and would not deny it", r.Text, subject)
			}
		}
		r.Problem([]string{"a"})
		r.MatchesArgument(subject)
	})
}

func TestWildcardsAgreeWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		wildcard, text := randomText(random, "a", "b", " ", "*"), randomText(random, "a", "b", " ")
		want := regexp.MustCompile("^" + strings.ReplaceAll(wildcard, "*", ".*") + "$").MatchString(text)
		if match(compile(wildcard), literal(text)) != want {
			t.Fatalf("%q on %q: want %v", wildcard, text, want)
		}
	}
}
