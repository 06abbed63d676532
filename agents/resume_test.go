package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/tooltest"
	"coppice/internal/playback"
)

func TestResumeAfterACrashAtEveryWrite(t *testing.T) {
	t.Parallel()
	cutOff := calls("Bash", `{"command":"echo 2 >>ran"}`, "Bash", `{"command":"echo cut >>ran"}`)
	cutOff.Stop = "max_tokens"
	script := playback.Script{{Turns: []reply{
		calls("Bash", `{"command":"echo 1 >>ran"}`, "Read", readA, "LS", "{}"), cutOff, {Thinking: "So.", Text: "Done."},
	}}}
	const writes = 10
	// These store a command's decision. It has not run then, and is only reported as interrupted.
	notRun := map[int]string{3: "1\n", 8: "2\n"}
	for crashAt := 1; crashAt <= writes; crashAt++ {
		t.Run(fmt.Sprint(crashAt), func(t *testing.T) {
			t.Parallel()
			f := newFixtureOf(t, func(_ int, r playback.Request) reply { return script.Reply(r) })
			f.store.crashAt = crashAt
			if _, err := f.run(); !errors.Is(err, errCrash) {
				t.Fatalf("got %v, want a crash", err)
			}
			f.store.crashAt = 0
			f.finishes("Done.")
			if got := f.slot.Repo.Read("ran"); got != strings.Replace("1\n2\n", notRun[crashAt], "", 1) {
				t.Errorf("commands that ran: %q", got)
			}
		})
	}
}

func TestStopKeepsResultsAndRejoins(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("Quick", "{}", "Slow", "{}", "Agent", "{}", "Write", `{"file_path":"b","content":""}`), reply{Text: "Done."})
	stopped := errors.New("stopped")
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	waiting, joined := make(chan Call, 2), Call{}
	wait := func(ctx context.Context, c Call) (string, error) {
		waiting <- c
		<-ctx.Done()
		return "", ctx.Err()
	}
	f.addTool(ToolSpec{Name: "Quick", Concurrent: true}, func(context.Context, Call) (string, error) {
		<-waiting
		<-waiting
		stop(stopped)
		return "quick result", nil
	})
	f.addTool(ToolSpec{Name: "Slow", Concurrent: true}, wait)
	f.addTool(ToolSpec{Name: "Agent", Concurrent: true, Rejoin: true}, func(ctx context.Context, c Call) (string, error) {
		if joined.ID == c.ID {
			return "rejoined", nil
		}
		joined = c
		return wait(ctx, c)
	})
	if _, err := f.runtime.Run(ctx, f.Agent); !errors.Is(err, stopped) {
		t.Fatalf("got %v", err)
	}
	f.Inputs = append(f.Inputs, Input{ID: "more", Text: "Feedback."})
	f.finishes("Done.")
	f.told(1, "quick result", "was interrupted", "rejoined", "was interrupted", "Feedback.")
}

func TestTurnLimitCountsPerRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("LS", "{}"), calls("Read", readA), calls("LS", "{}"), reply{Text: "Done."})
	f.MaxTurns = 2
	if _, err := f.run(); !errors.Is(err, ErrTurnLimit) || len(f.requests) != 2 {
		t.Fatalf("got %v after %d requests", err, len(f.requests))
	}
	f.finishes("Done.")
	f.told(2, "1\told")
}

func TestResumeElsewhereWithFeedback(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{"old\n": "Updated a.txt", "old, merged\n": "has changed since"} {
		f := newFixture(t, calls("Read", readA), reply{Thinking: "So.", Text: "First."}, calls("Edit", editA), reply{Text: "Second."})
		f.finishes("First.")
		if err := f.store.Append(t.Context(), Note("For people.")); err != nil {
			t.Fatal(err)
		}
		f.Workspace = tooltest.NewWorkspace(t, map[string]string{"a.txt": content, "CLAUDE.md": "New rules."})
		f.finishes("First.")

		f.Type.Prompt, f.Type.Tools = "Upgraded.", []string{"Edit"}
		f.Inputs = append(f.Inputs, Input{ID: "gate", Text: "Red gate."})
		f.finishes("Second.")
		f.finishes("Second.")
		f.told(2, "is now "+f.Workspace.Dir(), "Red gate.")
		f.told(3, want)
		if got := f.request(2).LastText; strings.Contains(got, "For people.") || strings.Contains(got, "The brief.") {
			t.Errorf("told %q", got)
		}
	}
}

func TestResumeWithAnotherModel(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calls("LS", "{}"), calls("LS", "{}"), reply{Text: "Done."})
	f.MaxTurns = 1
	for _, f.Model = range []string{"sonnet", "opus"} {
		if _, err := f.run(); !errors.Is(err, ErrTurnLimit) {
			t.Fatal(err)
		}
	}
	f.Model = "sonnet"
	f.finishes("Done.")
}

// The fixture stands for what earlier releases stored. Add to it; never edit it.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	stored, err := os.ReadFile("testdata/transcript.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t, reply{Text: "Done."})
	for line := range strings.Lines(string(stored)) {
		var entry chat.Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		again, _ := json.Marshal(entry)
		if diff := cmp.Diff(line, string(again)+"\n"); diff != "" {
			t.Error(diff)
		}
		f.store.writes = append(f.store.writes, []byte("["+line+"]"))
	}
	f.finishes("Done.")
	f.told(0, "The brief.", "A summary.", "is now "+f.slot.Dir())
}
