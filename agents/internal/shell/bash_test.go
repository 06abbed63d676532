package shell

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/tool"
	"coppice/agents/internal/tooltest"
)

type step struct{ command, want string }

func newShell(t *testing.T, withBash bool) (*tooltest.Workspace, func(command string, timeout int) chat.Entry) {
	t.Helper()
	w := tooltest.NewWorkspace(t, map[string]string{"it's here/a": "a"})
	w.Repo.Env = append(w.Repo.Env, "GIVEN=1", "ANTHROPIC_API_KEY=k", "ANTHROPIC_AUTH_TOKEN=k", "OPENAI_API_KEY=k")
	var env []string
	if withBash {
		env = w.Repo.Env
	}
	tools := tool.Set{New(w, nil, env).Tool()}
	return w, func(command string, timeout int) chat.Entry {
		return tooltest.Call(t, tools, "Bash", fmt.Sprintf(`{"command":%q,"timeout":%d,"dangerouslyDisableSandbox":false}`, command, timeout))
	}
}

func TestCallsInSequence(t *testing.T) {
	t.Parallel()
	const moved = "\n[The shell is in ROOT/it's here]"
	for name, steps := range map[string][]step{
		"folder": {{`cd "it's here"; echo in`, "in" + moved}, {"ls", "a" + moved}, {"cd ..", "(no output)"}},
		"variables": {
			{`export A="it's $(printf '\377\n$x')"; B=local; unset GIVEN; echo $#`, "0"},
			{`[ "$A" = "it's $(printf '\377\n$x')" ] && echo "same$B$GIVEN"`, "same"},
			{`unset A; export GIVEN=1`, "(no output)"}, {`echo "$A$GIVEN"`, "1"},
		},
		"exit":        {{"export A=1; echo out; echo err >&2; exit 3", "Exit code 3\nout\nerr"}, {"echo $A", "1"}},
		"strict mode": {{"set -euaC; export A=1; false; echo no", "Exit code 1\n"}, {"false; echo $A", "1"}},
		"own trap":    {{"trap 'echo bye' EXIT; export A=1; false", "Exit code 1\nbye"}, {"echo $A", "1"}},
		"broken PATH": {{"export PATH=/absent", "(no output)"}, {"echo $PATH", "/absent"}},
		"exec":        {{"export A=1", "(no output)"}, {"exec echo gone", "gone"}, {"echo $A", "1"}},
		"no input":    {{"cat; echo done # comment", "done"}},
		"no keys":     {{`echo "[$ANTHROPIC_API_KEY$ANTHROPIC_AUTH_TOKEN$OPENAI_API_KEY$GIVEN]"`, "[1]"}},
		"folder gone": {
			{`cd "it's here"; rm -r "$PWD"; echo x`, "x" + moved},
			{"echo ran", "the command did not run, because the shell's folder ROOT/it's here is gone; it is now in ROOT"},
			{"pwd", "ROOT"},
		},
		"server": {
			{"mkfifo in out; (read line <in; echo noise; echo $line >out) & echo started", "started"},
			{"echo alive >in; cat out", "alive"},
		},
		"own process marker": {
			{"env | grep ^COPPICE_OWNER >first", "(no output)"},
			{"env | grep ^COPPICE_OWNER | cmp -s - first || echo differs", "differs"},
		},
	} {
		for _, withBash := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " bash=", withBash), func(t *testing.T) {
				t.Parallel()
				w, run := newShell(t, withBash)
				for _, s := range steps {
					result := run(s.command, 0)
					if got := strings.ReplaceAll(result.Body, w.Dir(), "ROOT"); got != s.want {
						t.Fatalf("%s\n got %q\nwant %q", s.command, got, s.want)
					}
				}
				if left, err := os.ReadDir(w.TempDir()); err != nil || len(left) > 0 {
					t.Errorf("left in the temporary folder: %v, %v", left, err)
				}
			})
		}
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	_, run := newShell(t, true)
	run("export A=kept", 0)
	if got := run("sleep 600", 50); !got.Failed || !strings.Contains(got.Body, "timed out after 50ms") {
		t.Errorf("got %+v", got)
	}
	if got := run("echo $A", 0).Body; got != "kept" {
		t.Errorf("after a timeout, A = %q", got)
	}
	for given, want := range map[int64]time.Duration{0: 2 * time.Minute, -1: 2 * time.Minute, 1 << 62: 10 * time.Minute} {
		if got := (input{Timeout: given}).timeout(); got != want {
			t.Errorf("timeout %d is %v, want %v", given, got, want)
		}
	}
}

func TestLongOutputIsKeptInAFile(t *testing.T) {
	t.Parallel()
	_, run := newShell(t, true)
	got := run("seq 100000", 0).Body
	path := regexp.MustCompile(`is in (\S+) `).FindStringSubmatch(got)
	if len(got) > 31_000 || !strings.HasPrefix(got, "1\n2\n") || !strings.HasSuffix(got, "\n100000") || path == nil {
		t.Fatalf("got %d bytes: %.100q", len(got), got)
	}
	if all, err := os.ReadFile(path[1]); err != nil || strings.Count(string(all), "\n") != 100000 {
		t.Errorf("the file has %d bytes, %v", len(all), err)
	}
}

func TestFloodIsKilled(t *testing.T) {
	t.Parallel()
	_, run := newShell(t, true)
	// A hole makes the output large without filling the disk.
	got := run(fmt.Sprintf("dd if=/dev/zero bs=1 count=1 seek=%d; sleep 600", maxOutputBytes), 0)
	if !got.Failed || !strings.Contains(got.Body, errFlood.Error()) {
		t.Errorf("got %.100q", got.Body)
	}
}
