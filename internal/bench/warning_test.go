package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"coppice/internal/playback"
)

// crowd plays agents that each change their own line of one shared file, and then keep working: a turn
// every turnTime, and in every third an edit to a file of their own. On cue, one takes its neighbour's line.
type crowd struct {
	mu      sync.Mutex
	working map[int]bool
	// cued is the agent that clashes next. It and the three after it take brisk turns, since mail is read between turns.
	cued  int
	brisk map[int]bool
	// edited is when the clashing edit was handed to an agent, and warned when an agent's request first held a warning.
	edited, warned map[int]time.Time
}

const (
	crowdFiles = 500
	turnTime   = 2 * time.Second
	briskTime  = 200 * time.Millisecond
)

func toolCall(name, input string) playback.Call {
	return playback.Call{Name: name, Input: playback.JSON(input)}
}

func takeLine(agent, line int) playback.Call {
	return toolCall("Edit", fmt.Sprintf(`{"file_path": "shared.txt", "old_string": "free %d\n", "new_string": "taken by %d\n"}`, line, agent))
}

func (c *crowd) reply(r playback.Request) playback.Reply {
	var agent int
	_, number, _ := strings.Cut(r.FirstText, "You are number")
	_, _ = fmt.Sscanf(number, "%d", &agent)
	c.mu.Lock()
	defer c.mu.Unlock()
	if strings.Contains(r.LastText, "about to conflict") && c.warned[agent].IsZero() {
		c.warned[agent] = time.Now()
	}
	next := toolCall("Read", fmt.Sprintf(`{"file_path": %q}`, fileName(r.Turn%crowdFiles)))
	switch {
	case r.Turn == 0:
		next = toolCall("Read", `{"file_path": "shared.txt"}`)
	case r.Turn == 1:
		next = takeLine(agent, agent)
	case agent == c.cued && c.brisk[agent+1] && c.edited[agent].IsZero():
		c.edited[agent] = time.Now()
		return playback.Reply{Calls: []playback.Call{takeLine(agent, agent+1)}}
	case (r.Turn+agent)%3 == 0:
		next = toolCall("Write", fmt.Sprintf(`{"file_path": "own%d/%d.txt", "content": "new"}`, agent, r.Turn))
	}
	if r.Turn > 1 {
		c.working[agent] = true
	}
	if c.brisk[agent] = c.cued >= 0 && agent >= c.cued && agent < c.cued+4; c.brisk[agent] {
		return playback.Reply{Delay: briskTime, Calls: []playback.Call{next}}
	}
	return playback.Reply{Delay: turnTime, Calls: []playback.Call{next}}
}

func (c *crowd) until(b *testing.B, what string, done func() bool) {
	b.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		c.mu.Lock()
		over := done()
		c.mu.Unlock()
		if over {
			return
		} else if time.Now().After(deadline) {
			b.Fatal("never saw " + what)
		}
	}
}

// BenchmarkWarning measures from a clashing edit until the models of both authors have been sent the warning.
func BenchmarkWarning(b *testing.B) {
	const agents, clashes = 50, 10
	var times []time.Duration
	for b.Loop() {
		c := &crowd{working: map[int]bool{}, cued: -1, brisk: map[int]bool{}, edited: map[int]time.Time{}, warned: map[int]time.Time{}}
		startCrowd(b, c, agents)
		for agent := 0; agent < 2*clashes; agent += 2 {
			c.until(b, "both warnings", func() bool {
				c.cued = agent
				return !c.warned[agent].IsZero() && !c.warned[agent+1].IsZero()
			})
		}
		c.mu.Lock()
		if len(c.warned) != 2*clashes {
			b.Fatalf("%d agents were warned, want %d", len(c.warned), 2*clashes)
		}
		for agent, edited := range c.edited {
			times = append(times, max(c.warned[agent].Sub(edited), c.warned[agent+1].Sub(edited)))
		}
		c.mu.Unlock()
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds(), "median-s")
	b.ReportMetric(times[len(times)-1].Seconds(), "worst-s")
}

func startCrowd(b *testing.B, c *crowd, agents int) {
	b.Helper()
	r := newRig(b, crowdFiles)
	var shared, tasks strings.Builder
	for i := range agents {
		fmt.Fprintf(&shared, "free %d\nbetween\nthe lines\n", i)
		fmt.Fprintf(&tasks, "- {id: agent%d, prompt: You are number %d}\n", i, i)
	}
	r.Commit("Share a file", map[string]string{"shared.txt": shared.String()})
	r.Write("../tasks.yaml", "tasks:\n"+tasks.String())
	model, err := playback.Start(c.reply)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(model.Close)
	r.Env = append(r.Env, append(model.Env(), "COPPICE_MAX_TURNS=10000", "COPPICE_BUDGET_USD=10000")...)
	r.Sh(fmt.Sprintf("coppice run -f ../tasks.yaml --parallel %d --detach", agents))
	c.until(b, "all agents at work", func() bool { return len(c.working) == agents })
}
