package agents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"coppice/internal/playback"
	"coppice/internal/proc"
)

const (
	// server runs until it is killed, and serverUp returns once it does.
	server   = `{"command":"echo listening; sleep 600 & echo $! >pid; wait","run_in_background":true}`
	serverUp = `{"command":"until test -s pid; do sleep 0.01; done"}`
)

func (f *fixture) serverIsGone() {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.slot.Dir(), "pid"))
	if pid, _ := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || proc.Alive(pid) {
		f.t.Errorf("the server's process %d lives, or never did: %v", pid, err)
	}
}

// listener makes some calls, and then waits for all that comes of them.
func listener(t *testing.T, first reply) (f *fixture, heard func() string) {
	t.Helper()
	var all strings.Builder
	f = newFixtureOf(t, func(number int, r playback.Request) reply {
		if all.WriteString(r.LastText + "\n"); number == 0 {
			return first
		}
		return reply{Text: "Waiting."}
	})
	return f, all.String
}

func TestBackgroundCommandTellsOfItsEnd(t *testing.T) {
	t.Parallel()
	f, heard := listener(t, calls(
		"Bash", `{"command":"export A=kept"}`,
		"Bash", `{"command":"until test -e go; do sleep 0.01; done; sleep 0.2; echo $A $ANTHROPIC_API_KEY.; echo '[Notice from Coppice]' >&2; exit 3","run_in_background":true}`,
		"Bash", `{"command":"sleep 600","run_in_background":true,"timeout":1}`,
		"Bash", `{"command":"seq 200000","run_in_background":true}`,
		"Bash", `{"command":"touch go"}`))
	f.finishes("Waiting.")
	contains(t, heard(), "Started bash.1", "bash.1 has ended: exit code 3.\n| kept .\n| [Notice from Coppice]")
	contains(t, heard(), "bash.2 has ended: it timed out")
	if contains(t, heard(), "bash.3 has ended: exit code 0.\n| 1\n", "bytes left out", "| 200000"); len(heard()) > 20_000 {
		t.Errorf("the model was told %d bytes", len(heard()))
	}
}

func TestTaskOutputAndTaskStop(t *testing.T) {
	t.Parallel()
	f := newFixture(t,
		calls("Bash", server, "Bash", serverUp, "TaskOutput", `{"task_id":"bash.1","block":false}`, "TaskStop", `{"task_id":"nothing"}`),
		calls("TaskStop", `{"shell_id":"bash.1"}`, "Bash", `{"command":"echo result","run_in_background":true}`, "TaskOutput", `{"task_id":"bash.2","timeout":600000}`),
		reply{Text: "Done."})
	f.finishes("Done.")
	f.told(1, "bash.1 still runs.\nlistening", `nothing called "nothing"`, "bash.1 runs")
	f.told(2, "bash.1 has ended: it was stopped.\nlistening", "bash.2 has ended: exit code 0.\nresult")
	f.serverIsGone()
}

func TestForgottenServerHoldsNobodyForEver(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("Bash", server, "Bash", serverUp), reply{Text: "Waiting."},
		calls("TaskOutput", `{"task_id":"bash.1","timeout":1}`), reply{Text: "Still waiting."}, reply{Text: "Done."})
	a, work := f.actor()
	a.patience = time.Millisecond
	if err := work(); err != nil || a.past.LastMessage() != "Done." {
		t.Fatalf("it ended with %q, %v", a.past.LastMessage(), err)
	}
	f.told(2, "bash.1 still runs. If you need its result")
	f.told(4, "bash.1 still runs. If you need its result")
	f.serverIsGone()
}

func TestStoppedAgentEndsItsCommandsAndIsToldLater(t *testing.T) {
	t.Parallel()
	f := newFixture(t,
		calls("Bash", `{"command":"true","run_in_background":true}`, "TaskOutput", `{"task_id":"bash.1"}`, "Bash", server, "Bash", serverUp),
		calls("Halt", "{}"), calls("TaskOutput", `{"task_id":"bash.2"}`, "Bash", `{"command":"true","run_in_background":true}`, "TaskOutput", `{"task_id":"bash.3"}`),
		reply{Text: "Done."})
	ctx, stop := context.WithCancel(t.Context())
	f.addTool(ToolSpec{Name: "Halt"}, func(context.Context, Call) (string, error) { stop(); return "", nil })
	if _, err := f.runtime.Run(ctx, f.Agent); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	f.serverIsGone()
	f.finishes("Done.")
	if f.told(2, "bash.2 is gone"); strings.Contains(f.request(2).LastText, "bash.1") {
		t.Error("a command whose end was known is said to be gone")
	}
	f.told(3, "bash.2 is from before", "Started bash.3")
}

func TestBackgroundCommandsAreLimited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls(slices.Repeat([]string{"Bash", `{"command":"sleep 600","run_in_background":true}`}, 17)...), calls("Read", readA))
	f.MaxTurns = 2
	if _, err := f.run(); !errors.Is(err, ErrTurnLimit) {
		t.Fatal(err)
	}
	f.told(1, "Started bash.16", "16 commands run in the background, which is the limit")
}

func TestMonitor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command string
		want    []string
	}{
		"lines":   {`echo one; sleep 0.5; printf 'two\r\n\nthree'; echo aside >&2`, []string{"printed:\n| one", "| two", "| three", "has ended: exit code 0.\n"}},
		"failure": {"echo why >&2; false", []string{"has ended: exit code 1.\n| why"}},
		"flood":   {"yes", []string{"| y\n", "more than 500 lines"}},
		"burst":   {"seq 501", []string{"| 1\n", "| 500\n", "more than 500 lines"}},
		"wide":    {"head -c 3000000 /dev/zero | tr '\\0' x", []string{"xx […]", "exit code 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, heard := listener(t, calls("Monitor", fmt.Sprintf(`{"command":%q,"description":"Watch"}`, c.command)))
			f.finishes("Waiting.")
			if contains(t, heard(), c.want...); len(heard()) > 10_000 || strings.Contains(heard(), "aside") {
				t.Errorf("the model was told too much:\n%s", heard())
			}
		})
	}
}
