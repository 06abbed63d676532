package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"coppice/internal/yamlfile"
)

const limit = 4 << 10

// read returns key a's text and place, or the error.
func read(name, text string) string {
	file, err := yamlfile.Parse(name, []byte(text), limit)
	if err != nil {
		return err.Error()
	}
	fields, _ := file.Root().Fields("a", "b")
	got := "absent"
	if a, ok := fields["a"]; ok {
		got = a.Text() + " at " + a.Place()
	}
	if err := file.Err(); err != nil {
		return err.Error()
	}
	return got
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestAccepted(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                 "absent",
		"# only a comment\n":               "absent",
		"---\n":                            "absent",
		"a: 1.10":                          "1.10 at f:1",
		"\uFEFFb: 1\r\na: |\r\n  x\r\n  y": "x\ny at f:2",
		"b: 1\ra: x\r":                     "x at f:2",
		"---\na: x\n---\n# end\n":          "x at f:2",
		"b: &v x\na: *v":                   "x at f:2",
		"b: &m {a: x}\n<<: *m":             "x at f:1",
		"<<: {a: x}\na: y":                 "y at f:2",
		"<<: [{a: x},\n {a: y}]":           "x at f:1",
		"a: x # 12 is a comment":           "x at f:1",
		"a: !!str 007":                     "007 at f:1",
		"a: |\n  ! grep x":                 "! grep x at f:1",
		"a: '! grep x' # no! really":       "! grep x at f:1",

		"{\n\t\"b\": [1, {}, null],\n\t\"a\": \"\\/\\ud83d\\ude00\"\n}": "/😀 at f:3",
		"\uFEFF{\"a\": 1.10}": "1.10 at f:1",
		`{"a": false}`:        "false at f:1",

		utf16(unicode.LittleEndian, unicode.UseBOM, "b: 1\r\na: é"): "é at f:2",
		utf16(unicode.BigEndian, unicode.UseBOM, `{"a": "é\/"}`):    "é/ at f:1",
	} {
		if got := read("f", text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestRefused(t *testing.T) {
	t.Parallel()
	bomb := "l0: &l0 [x, x]\n"
	for i := range 80 {
		bomb += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, place, cause string }{
		{strings.Repeat("#", limit+1), "f: ", "limit of 4.0 KiB"},
		{"b: 1\na: caf\xe9", "f:2: ", "save the file as UTF-8"},
		{utf16(unicode.LittleEndian, unicode.IgnoreBOM, "a: x"), "f:1: ", "save the file as UTF-8"},
		{"b: 1\na: \x1b[0m", "f:2: ", "control character U+001B"},
		{`a: "\0"`, "f:1: ", "NUL"},
		{"b:\n\tc: 1", "f:2: ", "indented with a tab"},
		{"b:\n  c: 1\n\td: 2", "f:3: ", "indented with a tab"},
		{"a: x\n---\nb: y", "f:2: ", "second document"},
		{"a: x\nb: y\na: z", "f:3: ", `duplicate key "a", first on line 1`},
		{"{\"a\": 1,\n\"a\": 2}", "f:2: ", "duplicate key"},
		{"b: 1\nzebra: 1", "f:2: ", `unknown key "zebra"; known: a, b`},
		{"just words", "f:1: ", `want "key: value" pairs`},
		{"b: é\r\na: ! grep x", "f:2: ", "in quotes"},
		{"a: !grep x", "f:1: ", "in quotes"},
		{"b: 1\na: fix: the thing", "f:2: ", "in quotes"},
		{"b: 1\na: *.go", "f:2: ", "in quotes"},
		{"b: 1\na: *go", "f:2: ", "unknown anchor"},
		{"b: 1\na: {{item}} moves", "f:2: ", "in quotes"},
		{"b: 1\na: \"$X\" y", "f:2: ", "in quotes"},
		{"b: 1\na: [ -f x ] && y", "f:2: ", "in quotes"},
		{"b: 1\na: [ -f x ]", "f:2: ", "in quotes"},
		{"b: 1\na: Fix #12 first", "f:2: ", "in quotes"},
		{"// note\n{\"a\":\"x\"}", "f:1: ", "no comments"},
		{"```yaml\na: x\n```", "f:1: ", "code fence"},
		{"a:\u00a0x\nb: y", "f:1: ", "no-break space"},
		{"a:\u00a0x\n\nb: y", "f:1: ", "no-break space"},
		{"b: &v x # note: fine\nc: *v\na: x: y", "f:3: ", "in quotes"},
		{"a: &a [*a]", "f:1: ", "inside its own anchor"},
		{"&m {<<: *m}", "f:1: ", "inside its own anchor"},
		{bomb, "f:9: ", "aliases expand"},
	} {
		if got := read("f", c.text); !strings.HasPrefix(got, c.place) || !strings.Contains(got, c.cause) {
			t.Errorf("%.40q: got %q, want %s… %s", c.text, got, c.place, c.cause)
		}
	}
}

func TestBrokenJSONIsExplainedAsJSON(t *testing.T) {
	t.Parallel()
	got := read("f.json", "{\n\t\"a\": \"x\"\n\t\"b\": 2\n}")
	if !strings.HasPrefix(got, "f.json:3: invalid character") {
		t.Errorf("got %q", got)
	}
}

func TestMistakesAreSortedAndCapped(t *testing.T) {
	t.Parallel()
	file := yamlfile.Literal("f", "")
	for line := 30; line > 0; line-- {
		file.Errorf(line, "bad")
		file.Errorf(line, "bad")
	}
	lines := strings.Split(file.Err().Error(), "\n")
	if len(lines) != 11 || lines[0] != "f:21: bad" || lines[10] != "f: stopped after 10 mistakes" {
		t.Errorf("got %q", lines)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestReadStopsAtTheLimit(t *testing.T) {
	t.Parallel()
	var source endless
	if _, err := yamlfile.Read(&source, limit); err == nil || source.read > limit+1 {
		t.Errorf("read %d bytes, error %v", source.read, err)
	}
	if _, err := yamlfile.Read(strings.NewReader(strings.Repeat("x", limit)), limit); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}
