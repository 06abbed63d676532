package disk

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestSweepRemembersStraysInUnchangedFolders(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	stray := filepath.Join(root, "ignored for now")
	if err := errors.Join(os.WriteFile(filepath.Join(root, ".git"), nil, 0o600), os.WriteFile(stray, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	var s Sweeper
	expect := func(when string, want bool) {
		t.Helper()
		got, err := s.Sweep(root, Tracked{Folders: map[string]int{".": 0}, IsFile: func(string) bool { return false }}, Modes{})
		if got != want || err != nil {
			t.Errorf("strays %s: %v, %v", when, got, err)
		}
	}
	expect("at first", true)
	s.since += 3600 // as if the folder were old
	expect("in an unchanged folder", true)
	if err := os.Remove(stray); err != nil {
		t.Fatal(err)
	}
	expect("after the removal", false)
	if err := os.Mkdir(stray, 0o700); err != nil {
		t.Fatal(err)
	}
	expect("in a folder that was tidy", true)
}
