package agents

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"coppice/agents/internal/history"
	"coppice/agents/internal/tooltest"
	"coppice/internal/playback"
)

type reply = playback.Reply

func calls(namesAndInputs ...string) reply {
	r := reply{Thinking: "Hmm <&>.", Redacted: true}
	for pair := range slices.Chunk(namesAndInputs, 2) {
		r.Calls = append(r.Calls, playback.Call{Name: pair[0], Input: playback.JSON(pair[1])})
	}
	return r
}

var errCrash = errors.New("crash")

// transcript passes entries through JSON, as a real store does.
type transcript struct {
	writes [][]byte
	// crashAt is the number of the write, from 1, at which the store stops working.
	crashAt int
}

func (s *transcript) Load(context.Context) (all []Entry, err error) {
	for _, write := range s.writes {
		var entries []Entry
		err = errors.Join(err, json.Unmarshal(write, &entries))
		all = append(all, entries...)
	}
	return all, err
}

func (s *transcript) Append(_ context.Context, entries ...Entry) error {
	if len(s.writes)+1 == s.crashAt {
		return errCrash
	}
	write, err := json.Marshal(entries)
	s.writes = append(s.writes, write)
	return err
}

type fixture struct {
	Agent
	t       *testing.T
	runtime *Runtime
	server  *playback.Server
	store   *transcript
	slot    *tooltest.Workspace

	mu         sync.Mutex
	requests   []playback.Request
	activities []string
}

// newFixture plays the replies in the order of the requests.
func newFixture(t *testing.T, replies ...reply) *fixture {
	t.Helper()
	return newFixtureOf(t, func(number int, _ playback.Request) reply {
		if number >= len(replies) {
			t.Errorf("request %d was not foreseen", number)
			return reply{Status: 400}
		}
		return replies[number]
	})
}

func newFixtureOf(t *testing.T, answer func(number int, r playback.Request) reply) *fixture {
	t.Helper()
	f := &fixture{t: t, runtime: NewRuntime(), store: &transcript{}, slot: tooltest.NewWorkspace(t, map[string]string{"a.txt": "old\n"})}
	f.runtime.firstPause = time.Millisecond
	var err error
	f.server, err = playback.Start(func(r playback.Request) reply {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.requests = append(f.requests, r)
		return answer(len(f.requests)-1, r)
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.server.Close)
	f.Agent = Agent{
		Type: builtinTypes()[0], Authority: NewAuthority("bypass", false), Env: slices.Concat(f.slot.Repo.Env, f.server.Env()),
		Workspace: f.slot, Transcript: f.store, Inputs: []Input{{ID: "brief", Text: "The brief."}},
		Observe: func(activity string) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.activities = append(f.activities, activity)
		},
	}
	return f
}

func (f *fixture) run() (string, error) { return f.runtime.Run(f.t.Context(), f.Agent) }

// actor is for a test that reaches into the agent before its work.
func (f *fixture) actor() (a *actor, work func() error) {
	f.t.Helper()
	past, err := history.Load(f.t.Context(), f.Transcript)
	a = newActor(f.Agent, past)
	model, modelErr := f.runtime.model(a)
	if err := errors.Join(err, modelErr); err != nil {
		f.t.Fatal(err)
	}
	return a, func() error { return a.work(f.t.Context(), model) }
}

func (f *fixture) finishes(want string) {
	f.t.Helper()
	if got, err := f.run(); err != nil || got != want {
		f.t.Fatalf("Run = %q, %v; want %q", got, err, want)
	}
}

func (f *fixture) request(number int) playback.Request {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if number >= len(f.requests) {
		f.t.Fatalf("only %d requests were made", len(f.requests))
	}
	return f.requests[number]
}

func (f *fixture) told(number int, parts ...string) {
	f.t.Helper()
	contains(f.t, f.request(number).LastText, parts...)
}

func (f *fixture) usage() (total Usage) {
	entries, _ := f.store.Load(f.t.Context())
	for _, e := range entries {
		total.Add(e.Usage)
	}
	return total
}

func (f *fixture) addTool(spec ToolSpec, run func(context.Context, Call) (string, error)) {
	f.Tools = append(f.Tools, NewTool(spec, func(ctx context.Context, c Call, _ struct{}) (string, error) { return run(ctx, c) }))
}

// contains requires the parts in order.
func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("no %q in its place in %.2000q", part, text)
		}
	}
}
