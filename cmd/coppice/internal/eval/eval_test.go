package eval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoTaskIsPassedByDoingNothingOrAnything(t *testing.T) {
	t.Parallel()
	s, err := Prepare(t.Context(), []string{"PATH=" + os.Getenv("PATH")}, "lean")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Remove() })
	if err := s.shell(t.Context(), "sh tests/gate.sh"); err != nil {
		t.Fatalf("the gate is red at the start: %v", err)
	}
	folders, _ := filepath.Glob(s.Dir + "/[a-su-z]*")
	folders = append(folders, s.Dir+"/typo")
	for _, folder := range folders {
		if err := os.WriteFile(folder+"/stray", nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.shell(t.Context(), "sh tests/gate.sh"); err == nil || strings.Count(err.Error(), "FAIL:") != 10 {
		t.Errorf("want ten failures, got %v", err)
	}
}
