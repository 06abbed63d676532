package orchestrator

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExportOutlivesAGateLog(t *testing.T) {
	t.Parallel()
	s, ctx := newServed(t, "COPPICE_GATE=echo red; test ! -e bad", "COPPICE_RETRIES=0").restart(), t.Context()
	tasks := filepath.Join(t.TempDir(), "tasks.yaml")
	s.check(os.WriteFile(tasks, []byte("tasks: [{id: a, run: touch bad}]"), 0o600))
	id, err := s.Start(ctx, Request{File: tasks})
	s.check(err)
	run, err := s.Wait(ctx, id, nil)
	s.check(err)

	dir := t.TempDir()
	s.check(s.Export(ctx, id, dir))
	if log, err := os.ReadFile(filepath.Join(dir, "logs", "1-a.gate.log")); !strings.Contains(string(log), "red") {
		t.Errorf("the exported gate log is %q: %v", log, err)
	}

	var warning string
	s.options.Warn, dir = func(text string) { warning = text }, t.TempDir()
	s.check(os.Remove(run.Tasks[0].GateLog))
	s.check(s.Export(ctx, id, dir))
	if _, err := os.Stat(filepath.Join(dir, "unlanded.bundle")); err != nil || !strings.Contains(warning, "the gate log of a ") {
		t.Errorf("the warning is %q, and the bundle: %v", warning, err)
	}
}
