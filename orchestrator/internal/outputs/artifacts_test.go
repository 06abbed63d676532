package outputs

import (
	"strings"
	"testing"

	"coppice/orchestrator/internal/record"
)

func TestSafeName(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"./docs//a.md":           "docs/a.md",
		"/tmp/a.md":              "a.md",
		"docs/../../a.md":        "a.md",
		"..":                     "_..",
		"/":                      "_/_",
		".GIT/config":            "_.GIT/config",
		"a\n\x00\x1b[2J.md":      "a___[2J.md",
		strings.Repeat("é", 200): strings.Repeat("é", 125),
	} {
		if got := safeName(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

func TestARunHasOnlySoMuchRoom(t *testing.T) {
	t.Parallel()
	full := []record.Artifact{{Bytes: maxRunBytes - 1}}
	if err := checkRoom(record.Artifact{Bytes: 1}, full); err != nil {
		t.Error(err)
	}
	if checkRoom(record.Artifact{Bytes: 2}, full) == nil || checkRoom(record.Artifact{}, make([]record.Artifact, maxPerRun)) == nil ||
		checkRoom(record.Artifact{Bytes: maxBytes + 1}, nil) == nil {
		t.Error("a limit does not hold")
	}
}
