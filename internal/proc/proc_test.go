package proc

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

var testEnv = []string{"PATH=" + os.Getenv("PATH")}

// leave runs a script that backgrounds $SLEEPER, and returns the sleeper's id.
func leave(t *testing.T, g *Group, script string) int {
	t.Helper()
	dir := t.TempDir()
	script = strings.ReplaceAll(script, "$SLEEPER", `/bin/sh -c 'echo $$ >pid; exec sleep 600'`)
	err := Run(t.Context(), g, Command{Args: Shell(script + "\nuntil test -s pid; do sleep 0.01; done"), Dir: dir, Env: testEnv})
	text, readErr := os.ReadFile(filepath.Join(dir, "pid"))
	pid, parseErr := strconv.Atoi(strings.TrimSpace(string(text)))
	if err := errors.Join(err, readErr, parseErr); err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestKillEndsWhatACommandLeftAndNothingElse(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"background":          `$SLEEPER &`,
		"own session":         `(setsid $SLEEPER &)`,
		"cleared environment": `(env -i PATH="$PATH" $SLEEPER &)`,
		"deaf":                `trap '' TERM INT HUP; $SLEEPER &`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := LookPath("setsid", testEnv); err != nil && name == "own session" {
				t.Skip("no setsid program here")
			}
			root := NewGroup(t.TempDir())
			mine, other := root.Subgroup(), root.Subgroup()
			victim, bystander := leave(t, mine, script), leave(t, other, `$SLEEPER &`)
			if err := mine.Kill(); err != nil || Alive(victim) || !Alive(bystander) {
				t.Errorf("error %v, victim alive %v, bystander alive %v", err, Alive(victim), Alive(bystander))
			}
			if err := root.Kill(); err != nil || Alive(bystander) {
				t.Errorf("the parent group left its subgroup's process: %v", err)
			}
		})
	}
}

func TestANewGroupKillsWhatItsOwnerLeft(t *testing.T) {
	t.Parallel()
	owner := t.TempDir()
	pid := leave(t, NewGroup(owner).Subgroup(), `$SLEEPER &`)
	if err := NewGroup(owner + "2").Kill(); err != nil || !Alive(pid) {
		t.Fatalf("another owner killed it: %v", err)
	}
	if err := NewGroup(owner).Kill(); err != nil || Alive(pid) {
		t.Fatalf("it survived: %v", err)
	}
}

func TestWaitSaysHowACommandEnded(t *testing.T) {
	t.Parallel()
	g := NewGroup(t.TempDir())
	for script, want := range map[string]int{"exit 3": 3, "kill -9 $$": 137} {
		err := Run(t.Context(), g, Command{Args: Shell(script)})
		if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Code != want {
			t.Errorf("%s: %v", script, err)
		}
	}
	sleep := Command{Args: []string{"sleep", "600"}, Env: testEnv, Timeout: time.Millisecond}
	if err := Run(t.Context(), g, sleep); !errors.Is(err, ErrTimeout) {
		t.Errorf("timeout: %v", err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	sleep.Timeout = 0
	p, err := g.Start(ctx, sleep)
	if err != nil {
		t.Fatal(err)
	}
	cause := errors.New("stopped")
	cancel(cause)
	if err := p.Wait(); !errors.Is(err, cause) {
		t.Errorf("cancel: %v", err)
	}
	if err := Run(t.Context(), g, Command{Args: []string{"sleep"}, Env: []string{"PATH=."}}); !errors.Is(err, ErrNotFound) {
		t.Errorf("a program outside the command's PATH: %v", err)
	}
}

func TestACommandGetsOnlyItsEnvironment(t *testing.T) {
	t.Parallel()
	out := NewOutput(100)
	err := Run(t.Context(), NewGroup(t.TempDir()), Command{
		Args: Shell(`echo "$A,$KEY,$HOME"`), Env: []string{"A=1", "KEY=secret", "A=2"}, Unset: []string{"KEY"}, Stdout: out,
	})
	if err != nil || out.String() != "2,,\n" {
		t.Errorf("%q, %v", out, err)
	}
}

func TestOutputKeepsBothEnds(t *testing.T) {
	t.Parallel()
	out := NewOutput(8)
	for _, piece := range []string{"a", "bc", strings.Repeat("-", 50), "uvw", "xyz"} {
		_, _ = out.Write([]byte(piece))
	}
	if want := "ab\n[… 51 bytes left out …]\nuvwxyz"; out.String() != want {
		t.Errorf("got %q, want %q", out, want)
	}
}
