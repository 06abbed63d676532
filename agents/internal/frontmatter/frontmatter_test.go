package frontmatter

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"
)

var testKeys = Keys{Prose: []string{"description"}, Other: []string{"name", "tools", "maxTurns", "background", "hooks"}}

func header(lines string) *Document { return Parse("a.md", "---\n"+lines+"\n---\nBody.\n", testKeys) }

func TestText(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"description: Use it: always # really":                "Use it: always # really",
		`description: "Quoted: \"yes\""`:                      `Quoted: "yes"`,
		"description: 'It's loose'":                           "It's loose",
		"description: >\n  Folded\n  text":                    "Folded text",
		"description: |\n  name: inside\n  more":              "name: inside\nmore",
		"description: First\nuser: Fix it\nassistant: I will": "First\nuser: Fix it\nassistant: I will",
		"description: First\nsecond\nName: a sentence":        "First\nsecond\nName: a sentence",
		"description: Short\nauthor: Someone\ntags: [a, b]":   "Short",
		"description: [WIP] Not a list":                       "[WIP] Not a list",
		"description:":                                        "",
	} {
		d := header(written + "\nname: n")
		if got := d.Text("description"); got != want || d.Word("name") != "n" || d.Body != "Body." || d.Err() != nil {
			t.Errorf("%q: got %q, name %q, %v", written, got, d.Word("name"), d.Err())
		}
	}
}

func TestColourCodesAreDropped(t *testing.T) {
	t.Parallel()
	d := Parse("a.md", "\x1b[32m---\x1b[0m\n\x1b[1;34mname\x1b[m\x1b[K: n\n\x1b[32m---\x1b[0m\nBody.\n", testKeys)
	if d.Word("name") != "n" || d.Body != "Body." || d.Err() != nil {
		t.Errorf("name %q, body %q, %v", d.Word("name"), d.Body, d.Err())
	}
}

func TestList(t *testing.T) {
	t.Parallel()
	want := []string{"Read", "Agent(a, b)", "Bash(git *)"}
	for _, written := range []string{
		" Read, Agent(a, b), Bash(git *)", " Read Agent(a, b) Bash (git *) # why", " [Read, Agent(a, b), Bash(git *)]",
		` ["Read", "Agent(a, b)", "Bash(git *)"]`, "\n  - Read\n  - Agent(a, b)\n  - Bash(git *)", "\n\t- Read\n\t- Agent(a, b)\n\t- Bash(git *)",
	} {
		if d := header("tools:" + written); !slices.Equal(d.List("tools"), want) || d.Err() != nil {
			t.Errorf("%q: got %q, %v", written, d.List("tools"), d.Err())
		}
	}
	if absent, empty := header("name: n").List("tools"), header("tools: []").List("tools"); absent != nil || empty == nil || len(empty) > 0 {
		t.Errorf("absent is %#v, and empty %#v", absent, empty)
	}
}

func readAll(d *Document) {
	d.Text("description")
	d.Word("name")
	d.List("tools")
	d.Patterns("tools")
	d.Count("maxTurns")
	d.Bool("background")
	d.JSON("hooks")
}

func TestMistakesNameTheirLine(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"name: a\nname: b":          "a.md:3: name is already set on line 2",
		"name: a\nmax_turns: many":  "a.md:3: maxTurns: want a whole number",
		"background: perhaps":       "a.md:2: background: want true or false",
		"tools: Bash(git *":         "a.md:2: tools: a parenthesis",
		"tools:\n  read: true":      "a.md:2: tools: want a list",
		"name: [a, b]":              "a.md:2: name: want one value",
		"name: a\nhooks:\n  a: [b ": "a.md:",
	} {
		d := header(written)
		if readAll(d); d.Err() == nil || !strings.HasPrefix(d.Err().Error(), want) {
			t.Errorf("%q: got %v", written, d.Err())
		}
	}
	if err := Parse("a.md", "---\nname: a\n", testKeys).Err(); err == nil || !strings.Contains(err.Error(), "no closing") {
		t.Errorf("an open header gave %v", err)
	}
}

func TestReadText(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.md")
	for saved, want := range map[string]string{
		"\uFEFFa\r\nb\r": "a\nb\n", "\xff\xfea\x00\n\x00": "a\n", "a\x00b": "not text", strings.Repeat("a", maxBytes+1): "a.md: ",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadText(os.OpenFile, path); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.20q: got %.20q, %v", saved, got, err)
		}
	}
	if err := syscall.Mkfifo(path+".pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadText(os.OpenFile, path+".pipe"); err == nil {
		t.Error("a pipe was read")
	}
}

var fragments = []string{
	"---", "\n", "\n", "\n", "name:", "description:", "tools:", "hooks:", "maxTurns:", "user:", " ", "  ", "\t", "- ", ": ", "#",
	`"`, "'", "[", "]", "{", "}", "(", ")", ",", "|", ">", "&a ", "*a", "*", "!!", "?", "<<:", "...", "é", "\u00a0", "Read", "word", "1", "\\", "%",
}

func noise(random *rand.Rand, pieces int) string {
	var text strings.Builder
	for range 1 + random.IntN(pieces) {
		text.WriteString(fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

var located = regexp.MustCompile(`^a\.md:`)

func checkAnyText(t *testing.T, text string) {
	t.Helper()
	d := Parse("a.md", text, testKeys)
	readAll(d)
	if raw := d.JSON("hooks"); raw != nil && !json.Valid(raw) {
		t.Errorf("%q: invalid JSON %q", text, raw)
	}
	if d.Has("tools") == (d.List("tools") == nil) { // nil would stand for all tools
		t.Errorf("%q: tools are %#v", text, d.List("tools"))
	}
	if err := d.Err(); err != nil && !located.MatchString(err.Error()) {
		t.Errorf("%q: the error does not name the file: %v", text, err)
	}
}

func TestNoiseGivesValuesOrANamedMistake(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		checkAnyText(t, "---\n"+noise(random, 30)+"\n---\n")
	}
}

func TestValidYAMLReadsAsYAML(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		want := "A " + noise(random, 12) + " z"
		written, err := yaml.Marshal(struct {
			Description string
			Tools       []string
		}{want, []string{"Read"}})
		if err != nil {
			t.Fatal(err)
		}
		d := header(string(written))
		if got := d.Text("description"); got != want || !slices.Equal(d.List("tools"), []string{"Read"}) || d.Err() != nil {
			t.Fatalf("%q: got %q, tools %q, %v", written, got, d.List("tools"), d.Err())
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\nname: a\ndescription: b: c\nuser: d\ntools: Read, Agent(a, b)\nhooks:\n  Stop: []\n---\nBody")
	f.Fuzz(checkAnyText)
}
