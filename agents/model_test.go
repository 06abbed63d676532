package agents

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/internal/playback"
)

func TestFaultsAreRetried(t *testing.T) {
	t.Parallel()
	write := []playback.Call{{Name: "Write", Input: `{"file_path":"half","content":""}`}}
	for name, tt := range map[string]struct {
		fault    reply
		times    int
		activity string
	}{
		"rate limit":         {reply{Status: 429, RetryAfter: 10 * time.Millisecond}, 12, ""},
		"overload":           {reply{Status: 529}, 9, ""},
		"overload in stream": {reply{Calls: write, StreamError: "overloaded_error"}, 9, ""},
		"server error":       {reply{Status: 503}, 2, "retrying, 1 s"},
		"error in stream":    {reply{Calls: write, StreamError: "api_error"}, 2, "retrying, 1 s"},
		"early end":          {reply{Calls: write, EarlyEnd: true}, 2, "retrying, 1 s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, append(slices.Repeat([]reply{tt.fault}, tt.times), reply{Text: "Done."})...)
			f.finishes("Done.")
			if turn := f.request(tt.times).Turn; turn != 0 || f.slot.Repo.Git("status", "--short") != "" {
				t.Errorf("a broken reply was acted on; turn %d", turn)
			}
			if tt.activity != "" && !slices.Contains(f.activities, tt.activity) {
				t.Errorf("activities: %q", f.activities)
			}
		})
	}
}

func TestModelErrors(t *testing.T) {
	t.Parallel()
	for want, tt := range map[string]struct {
		replies []reply
		prepare func(*fixture)
	}{
		"Bad Request (HTTP 400)":     {replies: []reply{{Status: 400}}},
		"check the model's id":       {replies: []reply{{Status: 404}}},
		"(HTTP 500) (tried 8 times)": {replies: slices.Repeat([]reply{{Status: 500}}, 8)},
		"check ANTHROPIC_API_KEY":    {prepare: func(f *fixture) { f.Env = append(f.Env, "ANTHROPIC_API_KEY=wrong") }},
		"set ANTHROPIC_API_KEY":      {prepare: func(f *fixture) { f.Env = append(f.Env, "ANTHROPIC_API_KEY=") }},
		"a type with fewer tools":    {prepare: func(f *fixture) { f.server.LimitContext(10) }},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, tt.replies...)
			if tt.prepare != nil {
				tt.prepare(f)
			}
			_, err := f.run()
			if _, ok := errors.AsType[*ModelError](err); !ok || !strings.Contains(err.Error(), want) || len(f.server.Refusals()) > 1 {
				t.Errorf("got %v, after the refusals %q", err, f.server.Refusals())
			}
		})
	}
}

func TestAuthToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t, reply{Text: "Done."})
	for i := range f.Env {
		f.Env[i] = strings.Replace(f.Env[i], "ANTHROPIC_API_KEY=", "ANTHROPIC_AUTH_TOKEN=", 1)
	}
	f.finishes("Done.")
}

func TestOddReplies(t *testing.T) {
	t.Parallel()
	done := reply{Thinking: "So.", Text: "Done."}
	for name, tt := range map[string]struct {
		replies    []reply
		told, want string
	}{
		"call cut off":     {[]reply{{Stop: "max_tokens", Calls: []playback.Call{{Name: "LS", Input: `{"pa`}}}, done}, "did not run", "Done."},
		"text cut off":     {[]reply{{Stop: "max_tokens", Text: "All "}, done}, "where it stopped", "All Done."},
		"thinking cut off": {[]reply{{Stop: "max_tokens", Thinking: "Hm"}, done}, "output limit", "Done."},
		"pause":            {[]reply{{Stop: "pause_turn", Thinking: "Hm.", Text: "All "}, done}, "The brief.", "All Done."},
		"empty":            {[]reply{{}, done}, "was empty", "Done."},
		"empty twice":      {[]reply{{Text: "\n"}, {Thinking: "Hm."}}, "was empty", ""},
		"blank with call":  {[]reply{{Text: " ", Calls: []playback.Call{{Name: "LS"}}}, done}, "a.txt", "Done."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, tt.replies...)
			f.finishes(tt.want)
			f.told(1, tt.told)
		})
	}
}

func TestRefusalRunsNothingAndCanBeResumed(t *testing.T) {
	t.Parallel()
	refusal := calls("Bash", `{"command":"touch ran"}`)
	refusal.Stop = "refusal"
	f := newFixture(t, refusal, reply{Text: "Done."})
	if _, err := f.run(); !errors.As(err, new(*ModelError)) {
		t.Fatalf("got %v", err)
	}
	f.finishes("Done.")
	if f.request(1).Turn != 0 || f.slot.Repo.Git("status", "--short") != "" {
		t.Error("the refused turn was acted on")
	}
}

func TestCost(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		model     string
		cacheRead int64
		dollars   float64
	}{
		{"sonnet", 10_000, 0.002 + 0.02 + 0.002 + 0.01}, {"claude-haiku-4-5-20251001", 10_000, 0.001 + 0.01 + 0.001 + 0.005},
		{"haiku", 10_000, 0.0001 + 0.001 + 0.0001 + 0.0005}, {"haiku", 100_000, 0.0005 + 0.005 + 0.005 + 0.0025},
		{"anthropic/unheard-of", 10_000, 0},
	} {
		f := newFixture(t, reply{Text: "Done.", Usage: playback.Usage{InputTokens: 1000, OutputTokens: 2000, CacheReadTokens: tt.cacheRead, CacheWriteTokens: 4000}})
		f.Model = tt.model
		f.finishes("Done.")
		if got := f.usage(); math.Abs(got.CostUSD-tt.dollars) > 1e-9 || got.Unpriced != (tt.dollars == 0) || got.OutputTokens != 2000 {
			t.Errorf("%+v: got %+v", tt, got)
		}
	}
}

func TestCompaction(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*reply, *playback.Server){
		"nearly full": func(r *reply, _ *playback.Server) { r.Usage.CacheReadTokens = 790_000 },
		"window hit": func(r *reply, _ *playback.Server) {
			r.Stop, r.Calls = "model_context_window_exceeded", append(r.Calls, playback.Call{Name: "LS"})
		},
		"too long": func(_ *reply, s *playback.Server) { s.LimitContext(5000) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const flood = `{"command":"seq 9000"}`
			replies := []reply{calls("Read", readA, "Bash", flood, "Bash", flood, "Bash", flood), {Text: "A summary."}, calls("Edit", editA), {Text: "Done."}}
			f := newFixtureOf(t, func(number int, _ playback.Request) reply { return replies[number] })
			prepare(&replies[0], f.server)
			f.MaxTurns = 2
			if _, err := f.run(); !errors.Is(err, ErrTurnLimit) {
				t.Fatal(err)
			}
			f.finishes("Done.")
			f.told(1, "The brief.", "1\told", "9000")
			f.told(2, f.slot.Dir(), "The brief.", "A summary.")
			f.told(3, "has not been read")
			if digest := f.request(1); strings.Contains(digest.LastText, "Hmm") || digest.Breakpoints > 0 {
				t.Error("the summary's request holds thinking, or is cached")
			}
			if after := f.request(2); after.Turn != 0 || after.System != f.request(0).System {
				t.Errorf("after compaction: turn %d, system %q", after.Turn, after.System)
			}
		})
	}
}
