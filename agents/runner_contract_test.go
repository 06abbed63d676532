package agents

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"coppice/agents/internal/tooltest"
	"coppice/internal/playback"
	"coppice/internal/proc"
)

// program is a runner on the played-back model, and how its model spells calls.
type program struct {
	name string
	// runner returns one that keeps its files in home, and reaches the server.
	runner func(t *testing.T, home string, server *playback.Server) Runner
	// shell runs a command, and coppice calls one of Coppice's tools.
	shell   func(command string) playback.Call
	coppice func(tool, input string) playback.Call
	// aside, if set, reports a request that is no turn of the agent's, such as one for a title.
	aside func(playback.Request) bool
	// meters says that it reports tokens, and asks that it lets Coppice judge its commands.
	meters, asks bool
	// staysPut says that its conversation cannot move to another folder, where a new one is told the story.
	staysPut bool
}

var programs = []program{{
	name: "command", shell: bashCall, coppice: prefixedCall,
	runner: func(t *testing.T, _ string, server *playback.Server) Runner {
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		return Runner{Kind: "command", Command: []string{self, fakeArgument, "{{conversation}}", "{{mcp}}", "{{prompt}}"}, Env: server.Env()}
	},
}, {
	name: "claude", shell: bashCall, coppice: prefixedCall, meters: true, asks: true,
	runner: func(t *testing.T, _ string, server *playback.Server) Runner {
		return Runner{
			Kind: "claude", Command: []string{installed(t, "COPPICE_TEST_CLAUDE")}, Model: "sonnet",
			Env: append(server.Env(), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0"),
		}
	},
}}

func bashCall(command string) playback.Call {
	input, _ := json.Marshal(map[string]string{"command": command})
	return playback.Call{Name: "Bash", Input: playback.JSON(input)}
}

func prefixedCall(tool, input string) playback.Call {
	return playback.Call{Name: "mcp__coppice__" + tool, Input: playback.JSON(input)}
}

// installed returns the real program that a variable names.
func installed(t *testing.T, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" && os.Getenv("CI") != "" {
		t.Fatalf("CI needs $%s", variable)
	} else if os.Getenv(variable) == "" {
		t.Skipf("needs $%s, the real program from npm", variable)
	}
	return os.Getenv(variable)
}

// contract is a fixture whose agent runs on a program.
type contract struct {
	*fixture
	program
	turnsMu sync.Mutex
	turns   []playback.Request
	replies []reply
}

func calling(calls ...playback.Call) reply { return reply{Calls: calls} }

// play gives the model's replies in the order of the requests. The last one repeats.
func (p program) play(t *testing.T, replies ...reply) *contract {
	c := &contract{program: p, replies: replies}
	c.fixture = newFixtureOf(t, func(_ int, r playback.Request) reply {
		if p.aside != nil && p.aside(r) {
			return reply{Text: "Aside"}
		}
		c.turnsMu.Lock()
		defer c.turnsMu.Unlock()
		c.turns = append(c.turns, r)
		return c.replies[min(len(c.turns), len(c.replies))-1]
	})
	home := t.TempDir()
	r := p.runner(t, home, c.server)
	r.Name, r.Env = p.name, append([]string{"HOME=" + home}, r.Env...)
	c.Runner, c.Env = &r, c.slot.Repo.Env // no key of Coppice's own
	return c
}

// playNext is play for the agent's next run, whose turns count from 0 again.
func (c *contract) playNext(replies ...reply) {
	c.turnsMu.Lock()
	defer c.turnsMu.Unlock()
	c.turns, c.replies = nil, replies
}

// heard requires the parts somewhere in a turn's request.
func (c *contract) heard(turn int, parts ...string) {
	c.t.Helper()
	c.turnsMu.Lock()
	defer c.turnsMu.Unlock()
	if turn >= len(c.turns) {
		c.t.Fatalf("only %d turns were taken", len(c.turns))
	}
	for _, part := range parts {
		if body := string(c.turns[turn].Body); !strings.Contains(body, part) {
			c.t.Fatalf("turn %d lacks %q; it was last told %.2000q", turn, part, c.turns[turn].LastText)
		}
	}
}

func (c *contract) logs() string {
	entries, _ := c.store.Load(c.t.Context())
	var text strings.Builder
	for _, e := range entries {
		text.WriteString(e.Text() + "\n")
	}
	return text.String()
}

func (c *contract) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.slot.Dir(), name))
	return strings.TrimSpace(string(text))
}

// failsWith returns when the runner may be tried again, if it was only paused.
func (c *contract) failsWith(parts ...string) (pausedUntil time.Time) {
	c.t.Helper()
	_, err := c.run()
	failure, ok := errors.AsType[*RunnerError](err)
	if !ok {
		c.t.Fatalf("Run = %v, want a RunnerError", err)
	}
	contains(c.t, failure.Error(), parts...)
	return failure.PausedUntil
}

var runnerContract = map[string]func(*testing.T, program){
	// A real program takes seconds to start, so each stage goes on from the last.
	"lives through an agent's whole life": func(t *testing.T, p program) {
		c := p.play(t)
		c.worksUnderTheRules()
		c.goesOnAndIsStopped()
		c.rejoinsACall()
		c.movesToAnotherFolder()
	},
	"is ended when silent": func(t *testing.T, p program) {
		c := p.play(t, reply{Delay: time.Hour})
		c.Runner.Silence = time.Second
		c.failsWith("printed nothing for 1s")
	},
	"is missing": func(t *testing.T, p program) {
		c := p.play(t, reply{})
		c.Runner.Command[0] = "no-such-program"
		c.failsWith("no-such-program is not installed")
	},
	"has no login": func(t *testing.T, p program) {
		if !p.play(t, reply{Status: 401}).failsWith("no valid login").IsZero() {
			t.Error("it was paused")
		}
	},
}

func (c *contract) worksUnderTheRules() {
	c.playNext(calling(c.shell("echo new >a.txt; echo tell''tale")), calling(c.shell("touch refused")),
		calling(c.coppice("Banned", "{}")), calling(c.coppice("Ping", "{}")), reply{Text: "First try."})
	box := &forgetfulMailbox{arrives: make(chan Input, 1)}
	c.Mail, c.Type.Prompt, c.Authority = box, "Be a good type.", NewAuthority("default", false)
	c.withRules(Rule{Decision: "ask", Text: "Banned"})
	var asked atomic.Int32
	c.Ask = func(_ context.Context, q Question) (Answer, error) {
		asked.Add(1)
		return Answer{Approved: strings.Contains(q.Text, "a.txt"), By: "Ann", Text: "Not today."}, nil
	}
	var caller Authority
	c.addTool(ToolSpec{Name: "Ping", Description: "Pings."}, func(_ context.Context, call Call) (string, error) {
		caller = call.Authority
		box.arrives <- Input{ID: "letter", Text: "A letter for you."}
		return "Pong!", nil
	})
	c.addTool(ToolSpec{Name: "Banned", Description: "Asks."}, func(context.Context, Call) (string, error) {
		c.t.Error("a tool that was denied ran")
		return "", nil
	})
	c.finishes("First try.")
	c.heard(0, "Be a good type.", "The brief.")
	c.heard(4, "Not today.", "Pong!", "A letter for you.")
	contains(c.t, c.logs(), "> The brief.", "> A letter for you.", "First try.")
	if c.file("a.txt") != "new" || caller.Mode != c.Authority.Mode {
		c.t.Errorf("a.txt holds %q, and the tool's caller had %+v", c.file("a.txt"), caller)
	}
	if made := c.slot.Repo.Git("ls-files", "--others", "refused"); c.asks && (asked.Load() != 3 || made != "") {
		c.t.Errorf("it asked %d times, and made %q", asked.Load(), made)
	}
	if used := c.usage(); c.meters && (used.OutputTokens == 0 || used.InputTokens == 0) {
		c.t.Errorf("it used %+v", used)
	}
	c.playNext(reply{Text: "Started for nothing."})
	c.finishes("First try.")
}

// goesOnAndIsStopped has it take up its conversation in the same folder, and end with all that it started.
func (c *contract) goesOnAndIsStopped() {
	c.playNext(calling(c.shell("echo $$ >pid.new && mv pid.new pid && sleep 600")))
	c.Authority, c.Inputs = NewAuthority("bypass", false), append(c.Inputs, Input{ID: "more", Text: "One more thing."})
	ctx, stop := context.WithCancelCause(c.t.Context())
	go func() {
		for c.file("pid") == "" && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		stop(errCrash)
	}()
	if _, err := c.runtime.Run(ctx, c.Agent); !errors.Is(err, errCrash) {
		c.t.Fatalf("Run = %v", err)
	}
	if pid, _ := strconv.Atoi(c.file("pid")); proc.Alive(pid) {
		c.t.Error("its command lives on")
	}
	c.heard(0, "telltale", "One more thing.")
	if logs := c.logs(); strings.Count(logs, "First try.") != 1 {
		c.t.Errorf("what it replayed was logged again:\n%s", logs)
	}
}

func (c *contract) rejoinsACall() {
	// The tool ends the calls, since a program that is being stopped may get one more reply.
	c.playNext(calling(c.coppice("Ping", "{}")))
	ctx, stop := context.WithCancelCause(c.t.Context())
	var ids []string
	c.Tools = c.Tools[1:]
	c.addTool(ToolSpec{Name: "Ping", Description: "Pings.", Rejoin: true}, func(ctx context.Context, call Call) (string, error) {
		ids = append(ids, call.ID)
		if stop(errCrash); len(ids) == 1 {
			<-ctx.Done()
		} else if len(ids) == 3 {
			c.playNext(reply{Text: "Second try."})
		}
		return "Pong!", ctx.Err()
	})
	if _, err := c.runtime.Run(ctx, c.Agent); !errors.Is(err, errCrash) {
		c.t.Fatalf("Run = %v", err)
	}
	c.heard(0, "The brief.")
	if c.finishes("Second try."); len(ids) != 3 || ids[1] != ids[0] || ids[2] == ids[0] {
		c.t.Errorf("the calls had the ids %q", ids)
	}
}

func (c *contract) movesToAnotherFolder() {
	c.playNext(calling(c.shell("echo new >a.txt")), reply{Text: "Mended."})
	c.slot = tooltest.NewWorkspace(c.t, map[string]string{"a.txt": "old\n"})
	c.Workspace, c.Inputs = c.slot, append(c.Inputs, Input{ID: "red", Text: "-- The gate is red."})
	c.finishes("Mended.")
	if !c.staysPut {
		c.heard(0, "telltale")
	}
	c.heard(0, "The brief.", "First try.", "The gate is red.", "Your working folder is now "+c.slot.Dir())
	if c.file("a.txt") != "new" {
		c.t.Errorf("in the new folder, a.txt holds %q", c.file("a.txt"))
	}
}

func (c *contract) withRules(rules ...Rule) {
	var err error
	if c.Kit, err = LoadKit(KitSources{Env: c.Env, Rules: rules, Tools: []Tool{NewTool[struct{}](ToolSpec{Name: "Banned"}, nil)}}); err != nil {
		c.t.Fatal(err)
	}
}

func TestRunnerContract(t *testing.T) {
	t.Parallel()
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			for name, check := range runnerContract {
				t.Run(name, func(t *testing.T) { check(t, p) })
			}
		})
	}
}
