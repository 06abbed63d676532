package files

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestReplacementKeepsOtherBytes(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name, text string
		edit       replacement
		want       string
	}{
		{"CRLF", "a\r\nb\r\nc\r\n", replacement{Old: "a\nb", New: "x\ny\nz"}, "x\r\ny\r\nz\r\nc\r\n"},
		{"line added to the last, open one", "a\r\nb", replacement{Old: "b", New: "b\nc"}, "a\r\nb\r\nc"},
		{"match starts at a line end", "a\r\nb\r\n", replacement{Old: "\nb", New: ""}, "a\r\n"},
		{"mixed", "a\r\nb\nc\r\nd\n", replacement{Old: "a\nb\nc\n", New: "a\nB\nc\n"}, "a\r\nB\nc\r\nd\n"},
		{"mixed, line removed", "a\r\nb\nc\r\n", replacement{Old: "a\nb\nc\n", New: "b\nc\n"}, "b\nc\r\n"},
		{"mixed, all", "x\nx\r\n", replacement{Old: "x", New: "y\nz", All: true}, "y\nz\ny\r\nz\r\n"},
		{"CR spelled out", "a\r\nb\r\n", replacement{Old: "\r\n", New: "\n", All: true}, "a\nb\n"},
		{"BOM, bad UTF-8, lone CR", "\uFEFFa\xff\rb\r\r\n", replacement{Old: "a", New: "$1"}, "\uFEFF$1\xff\rb\r\r\n"},
		{"all, overlapping", "aaa", replacement{Old: "aa", New: "b", All: true}, "ba"},
	} {
		if got, err := tt.edit.apply(tt.text, true); err != nil || got != tt.want {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}

func TestReplacementRefuses(t *testing.T) {
	t.Parallel()
	for old, want := range map[string]string{
		"absent": "not found", "    x": "other whitespace", "aa": "several matches", "": "is empty", "new": "the same",
		"y\n": "the first on line 2 and the last on line 3",
	} {
		_, err := replacement{Old: old, New: "new"}.apply("\tx aaa\ny\r\ny\n", true)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", old, err, want)
		}
	}
}

func TestReplacementAgreesWithPlainReplace(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	text := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "ab\n"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 5000 {
		content, edit := "\n"+text(20), replacement{Old: text(1 + random.IntN(3)), New: text(random.IntN(5)), All: true}
		if edit.Old == edit.New || !strings.Contains(content, edit.Old) {
			continue
		}
		for _, end := range []string{"\n", "\r\n"} {
			want := strings.ReplaceAll(strings.ReplaceAll(content, edit.Old, edit.New), "\n", end)
			if got, err := edit.apply(strings.ReplaceAll(content, "\n", end), true); err != nil || got != want {
				t.Fatalf("%#v on %q with %q: got %q, %v; want %q", edit, content, end, got, err, want)
			}
		}
	}
}
