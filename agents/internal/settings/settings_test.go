package settings

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"coppice/internal/gittest"
)

const denying = "{\n  \"model\": \"opus\",\n  \"permissions\": {\"deny\": [\"Read(é)\"]}\n}\n"

func TestPrecedenceAndOrigin(t *testing.T) {
	repo := gittest.New(t, map[string]string{".claude/settings.json": "{}"})
	for _, name := range []string{localName, "../user/settings.json", "../org/managed-settings.json", "../org/managed-settings.d/1.json", "../org/managed-settings.d/2.json"} {
		repo.Write(name, `{"Repository": false, "Managed": true}`)
	}
	load := func() (names []string) {
		files, err := Load(repo.Dir+"/../org", repo.Dir, repo.Dir+"/../user")
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range files {
			name := filepath.Base(f.Name)
			if f.Managed {
				name += " managed"
			}
			if f.Repository {
				name += " repository"
			}
			names = append(names, name)
		}
		return names
	}
	want := []string{"2.json managed", "1.json managed", "managed-settings.json managed", "settings.local.json", "settings.json repository", "settings.json"}
	if got := load(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	repo.Commit("Track the local settings", nil)
	if got := load(); got[3] != "settings.local.json repository" {
		t.Errorf("once tracked: got %q", got[3])
	}
}

func loadOne(t *testing.T, content string) ([]File, error) {
	user := gittest.Folder(t, t.TempDir())
	user.Write("settings.json", content)
	return Load(t.TempDir(), "", user.Dir)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(denying)
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{denying, "\uFEFF" + denying, strings.ReplaceAll(denying, "\n", "\r\n"), wide} {
		if files, err := loadOne(t, content); err != nil || !slices.Equal(files[0].Permissions.Deny, []string{"Read(é)"}) {
			t.Errorf("%q: got %+v, %v", content, files, err)
		}
	}
	if _, err := loadOne(t, "\n"); err != nil {
		t.Errorf("an empty file: %v", err)
	}
}

func TestAFileThatCannotBeReadIsNamedWithTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"{\n// note\n}":                      "line 2",
		"{\"permissions\": {},\n\n}":         "line 3",
		`{"permissions": {"deny": "Bash"}}`:  "permissions.deny has the wrong type",
		"[]":                                 "the value has the wrong type",
		strings.Repeat(" ", maxBytes) + "{}": "at most 4 MiB",

		strings.ReplaceAll(denying, "é", "\xe9"): "UTF-8",
	} {
		if _, err := loadOne(t, content); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "settings.json") {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}
