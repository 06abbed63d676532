package memory

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"coppice/internal/gittest"
)

func open(t *testing.T, p Places, scope string) *Memory {
	t.Helper()
	m, err := Open(p, scope, "mod:helper")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestParallelAgentsLoseNothing(t *testing.T) {
	t.Parallel()
	places := Places{Dir: t.TempDir()}
	var agents sync.WaitGroup
	for i := range 20 {
		m, line := open(t, places, "project"), fmt.Sprintf("<%d>", i)
		agents.Go(func() {
			err := ErrStale
			if i%2 == 0 {
				err = m.Append(t.Context(), "", line)
			}
			for errors.Is(err, ErrStale) {
				text, _ := m.View("")
				err = m.Replace(t.Context(), "", text+line)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	agents.Wait()
	text, err := open(t, places, "project").Prompt()
	for i := range 20 {
		if strings.Count(text, fmt.Sprintf("<%d>", i)) != 1 {
			t.Fatalf("note %d is not once in %q (%v)", i, text, err)
		}
	}
}

func TestScopesAndTheCheckout(t *testing.T) {
	t.Parallel()
	checkout := gittest.Folder(t, t.TempDir())
	checkout.Write(".claude/agent-memory/mod-helper/MEMORY.md", "seed\n")
	checkout.Sh("echo secret >.env; ln -s ../../../.env .claude/agent-memory/mod-helper/link.md")
	places := Places{UserDir: t.TempDir(), Dir: t.TempDir(), Checkout: checkout.Dir}
	for scope, want := range map[string]string{"project": "seed\nproject\n", "local": "local\n", "user": "user\n"} {
		err := open(t, places, scope).Append(t.Context(), "", scope)
		if got, _ := open(t, places, scope).View(""); got != want || err != nil {
			t.Errorf("%s: %q, %v", scope, got, err)
		}
	}
	if got := checkout.Read(".claude/agent-memory/mod-helper/MEMORY.md"); got != "seed\n" {
		t.Errorf("the checkout now holds %q", got)
	}
	if got, _ := open(t, places, "project").View("link.md"); got != "" {
		t.Errorf("a link gave %q", got)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	m := open(t, Places{Dir: t.TempDir()}, "local")
	for name, text := range map[string]string{"../a.md": "x", "a.sh": "x", ".lock": "x", "a.md": strings.Repeat("x", maxFileBytes+1)} {
		if m.Append(t.Context(), name, text) == nil {
			t.Errorf("%d bytes went to %s", len(text), name)
		}
	}
	if _, err := Open(Places{Dir: "/x"}, "local", "../up"); err == nil {
		t.Error("a name led out of the folder")
	}
	err := m.Append(t.Context(), "", strings.Repeat("line\n", 300))
	if prompt, _ := m.Prompt(); err != nil || strings.Count(prompt, "line\n") != promptLines || !strings.Contains(prompt, "[Cut here") {
		t.Errorf("got %v and %q", err, prompt)
	}
}
