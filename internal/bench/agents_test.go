package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"coppice/internal/playback"
)

var (
	claude    = flag.String("claude", "", "the absolute path of the Claude Code CLI, to compare with")
	swarmSize = flag.Int("agents", 1000, "model agents at work at once")
)

const subagents, writesEach = 64, 10

// numberOf returns the number in an agent's brief, or -1.
func numberOf(r playback.Request) int {
	number := -1
	_, rest, _ := strings.Cut(r.FirstText, "You are number ")
	_, _ = fmt.Sscanf(rest, "%d", &number)
	return number
}

func writeFile(agent, turn int) playback.Reply {
	input := fmt.Sprintf(`{"file_path": "made/%d/%d.txt", "content": "written by %[1]d\n"}`, agent, turn)
	return playback.Reply{Calls: []playback.Call{toolCall("Write", input)}}
}

// withModel returns r with a played-back model, and budgets that do not get in the way.
func (r rig) withModel(answer func(playback.Request) playback.Reply) rig {
	model, err := playback.Start(answer)
	if err != nil {
		r.b.Fatal(err)
	}
	r.b.Cleanup(model.Close)
	r.Env = slices.Concat(r.Env, model.Env(), []string{"COPPICE_BUDGET_USD=100000", "COPPICE_MAX_AGENTS=1000", "COPPICE_MAX_TURNS=10000"})
	return r
}

// family plays a parent that starts all its subagents in one turn. Each writes a file a turn.
type family struct {
	mu            sync.Mutex
	firstRequests [][]byte
}

func (f *family) reply(r playback.Request) (reply playback.Reply) {
	switch agent := numberOf(r); {
	case len(r.Tools) == 0: // a client's request on the side, such as for a title
	case agent < 0 && r.Turn == 0:
		for i := range subagents {
			reply.Calls = append(reply.Calls, toolCall("Agent", fmt.Sprintf(
				`{"subagent_type": "general-purpose", "description": "Write part %d", "prompt": "You are number %[1]d", "run_in_background": false}`, i)))
		}
		return reply
	case agent >= 0 && r.Turn < writesEach:
		if r.Turn == 0 {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.firstRequests = append(f.firstRequests, r.Body)
		}
		return writeFile(agent, r.Turn)
	}
	return playback.Reply{Text: "Done."}
}

// describeFirst gives the size of the subagents' largest first request, and of the tools and system prompt if all have the same.
func (f *family) describeFirst() string {
	largest, prefixes := 0, []string{}
	for _, body := range f.firstRequests {
		var request struct{ Tools, System json.RawMessage }
		_ = json.Unmarshal(body, &request) // the server has read it
		largest, prefixes = max(largest, len(body)), append(prefixes, string(request.Tools)+string(request.System))
	}
	if len(slices.Compact(prefixes)) > 1 {
		return fmt.Sprintf("%.1f kB; tools or system prompts differ", float64(largest)/1e3)
	}
	return fmt.Sprintf("%.1f kB, of which %.1f shared", float64(largest)/1e3, float64(len(prefixes[0]))/1e3)
}

func (r rig) expectMade(listing string, want int) {
	if got := len(strings.Fields(r.Sh(listing))); got != want {
		r.b.Fatalf("%d files were made, want %d", got, want)
	}
}

// BenchmarkSubagents gives Coppice and Claude Code the same script. Claude Code's subagents all write in the checkout, and commit nothing.
func BenchmarkSubagents(b *testing.B) {
	var ours, theirs []cost
	var ourFamily, theirFamily family
	for b.Loop() {
		r := newRig(b, 200).withModel(ourFamily.reply)
		ours = append(ours, r.meter(func() {
			r.served(func() {
				r.coppice(subagents, "run", "Have it all written", "--gate", "true", "--parallel", fmt.Sprint(subagents))
			})
		}))
		r.expectMade("git ls-files made", subagents*writesEach)
		if *claude == "" {
			continue
		}
		r = newRig(b, 200).withModel(theirFamily.reply)
		r.Env = append(r.Env, "CLAUDE="+*claude, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			fmt.Sprint("CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY=", subagents), fmt.Sprint("CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS=", subagents))
		theirs = append(theirs, r.meter(func() { r.Sh(`exec "$CLAUDE" -p 'Have it all written' --permission-mode acceptEdits`) }))
		r.expectMade("git ls-files --others made", subagents*writesEach)
	}
	work := row{work: "64 model agents with 10 writes each, all landed", coppice: medianCost(ours).String(), goal: "a fifth of its CPU, under 150 MB"}
	request := row{work: "A subagent's first request", coppice: ourFamily.describeFirst(), goal: "under 25 kB"}
	if *claude != "" {
		work.baseline, request.baseline = "Claude Code: "+medianCost(theirs).String(), "Claude Code: "+theirFamily.describeFirst()
		work.result = fmt.Sprintf("%.2f of its CPU", float64(medianCost(ours).cpu)/float64(medianCost(theirs).cpu))
	}
	report(b, work)
	report(b, request)
}

// BenchmarkSwarm has every agent write a file, keep at work until all have done so, and write another.
func BenchmarkSwarm(b *testing.B) {
	var costs []cost
	for b.Loop() {
		var arrived, released sync.Map
		var absent sync.WaitGroup
		absent.Add(*swarmSize)
		all := make(chan struct{})
		go func() { absent.Wait(); close(all) }()
		r := newRig(b, 200).withModel(func(r playback.Request) playback.Reply {
			agent := numberOf(r)
			if r.Turn == 0 {
				return writeFile(agent, 0)
			} else if _, done := released.Load(agent); done {
				return playback.Reply{Text: "Done."}
			}
			if _, again := arrived.LoadOrStore(agent, true); !again {
				absent.Done()
			}
			select {
			case <-all:
				released.Store(agent, true)
				return writeFile(agent, 1)
			case <-time.After(time.Minute): // or the reply would count as stalled
				return playback.Reply{Calls: []playback.Call{toolCall("Read", fmt.Sprintf(`{"file_path": %q}`, fileName(0)))}}
			}
		})
		var tasks strings.Builder
		for i := range *swarmSize {
			fmt.Fprintf(&tasks, "- {id: agent%d, prompt: You are number %[1]d}\n", i)
		}
		r.Write("../tasks.yaml", "tasks:\n"+tasks.String())
		costs = append(costs, r.meter(func() {
			r.served(func() {
				r.coppice(*swarmSize, "run", "-f", "../tasks.yaml", "--gate", "true", "--parallel", fmt.Sprint(*swarmSize))
			})
		}))
		r.expectMade("git ls-files made", 2**swarmSize)
	}
	report(b, row{work: fmt.Sprint(*swarmSize, " model agents at work at once, all landed"), coppice: medianCost(costs).String(), goal: "under 1 GB"})
}
