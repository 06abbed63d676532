package agents

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"coppice/agents/internal/chat"
	"coppice/internal/playback"
)

// forEachAPI is the contract of providers: a test runs once for each API, with
// a fixture whose run's model is p/model, at the provider p.
func forEachAPI(t *testing.T, test func(t *testing.T, start func(...reply) *fixture)) {
	t.Helper()
	for _, api := range []string{"messages", "responses", "chat"} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, func(replies ...reply) *fixture {
				f := newFixture(t, replies...)
				f.Env = append(f.Env, strings.Replace(f.server.OpenAIEnv()[1], "OPENAI_API_KEY", "P_KEY", 1))
				f.Kit = &Kit{sources: KitSources{Models: Models{
					Default:   "p/model",
					Providers: map[string]Provider{"p": {URL: f.server.URL() + "/v1", API: api, KeyVariable: "P_KEY"}},
					Specs:     map[string]ModelSpec{"p/model": {Context: 100_000, MaxOutput: 1000, Price: &Price{Input: 1, Output: 10, CacheRead: 0.1, CacheWrite: 2}}},
				}}}
				t.Cleanup(func() {
					if len(f.requests) > 0 && f.requests[0].API != api {
						t.Errorf("the request went to %s", f.requests[0].API)
					}
				})
				return f
			})
		})
	}
}

func (f *fixture) moveProvider(url, keyVariable string) {
	providers := f.Kit.Models().Providers
	providers["p"] = Provider{URL: url, API: providers["p"].API, KeyVariable: keyVariable}
}

// deafAddress refuses connections until the test ends. It is the near end of a connection, since
// the port of a closed server can go to another test's.
func deafAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func TestProvidersConverse(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		long := strings.Repeat("é\"\n<", 200)
		first := calls("Read", readA, "Bash", `{"command":"exit 3"}`)
		first.Text, first.Redacted, first.Usage = "Looking.", false, playback.Usage{InputTokens: 1000, OutputTokens: 200, CacheReadTokens: 30_000, CacheWriteTokens: 4000}
		f := start(first, reply{Text: long, Usage: playback.Usage{InputTokens: 1}})
		f.MaxTurns = 1
		if _, err := f.run(); !errors.Is(err, ErrTurnLimit) {
			t.Fatal(err)
		}
		f.finishes(long) // from the stored transcript
		f.told(1, "1\told", "3")
		if r := f.request(1); r.Model != "model" || r.Turn != 1 || r.Thoughts != 1 || !slices.Contains(r.Tools, "Edit") || !strings.Contains(r.System, "engineer") {
			t.Errorf("the second request: %+v", r)
		}
		u := f.usage()
		if math.Abs(u.CostUSD-0.014001) > 1e-9 || u.InputTokens != 1001 || u.CacheReadTokens != 30_000 || u.CacheWriteTokens != 4000 || u.Unpriced {
			t.Errorf("usage: %+v", u)
		}
	})
}

func TestProvidersRetryAndRunNothingBroken(t *testing.T) {
	t.Parallel()
	write := []playback.Call{{Name: "Write", Input: `{"file_path":"half","content":""}`}}
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		busy := []reply{{Status: 429, RetryAfter: time.Millisecond}, {Calls: write, StreamError: "overloaded_error"}, {StreamError: "rate_limit_error"}}
		f := start(slices.Concat(busy, busy, busy,
			[]reply{{Status: 503}, {Calls: write, StreamError: "api_error"}, {Calls: write, EarlyEnd: true}, {Text: "Done."}})...)
		f.finishes("Done.")
		if f.request(12).Turn != 0 || f.slot.Repo.Git("status", "--short") != "" {
			t.Error("a broken reply was acted on")
		}

		f = start(slices.Concat([]reply{{Delay: time.Hour}, {Calls: write, Stall: true}}, slices.Repeat([]reply{{Text: "Done.", PingFor: time.Second}}, 6))...)
		f.runtime.stallAfter = 500 * time.Millisecond
		f.finishes("Done.")
		if f.slot.Repo.Git("status", "--short") != "" {
			t.Error("a stalled reply was acted on")
		}
	})
}

func TestProvidersFail(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		fails := func(f *fixture, want ...string) {
			t.Helper()
			_, err := f.run()
			if !errors.As(err, new(*ModelError)) {
				t.Fatalf("got %v, want %q", err, want)
			}
			contains(t, err.Error(), want...)
		}
		fails(start(reply{Status: 404}), "p/model", "check the model's id, and providers.p.url")
		fails(start(reply{Stop: "refusal", Text: "No."}), "declined")
		f := start()
		f.Env = append(f.Env, "P_KEY=wrong")
		fails(f, "HTTP 401", "check P_KEY")
		f.Env = append(f.Env, "P_KEY=")
		fails(f, "no API key: set P_KEY")
		f.moveProvider(f.server.URL()+"/v1", "")
		fails(f, "providers.p.key_variable")
		f.moveProvider("http://"+deafAddress(t)+"/v1", "")
		fails(f, "start the server")

		f = start(reply{Delay: time.Hour})
		ctx, stop := context.WithCancelCause(t.Context())
		f.Observe = func(string) { stop(errCrash) }
		if _, err := f.runtime.Run(ctx, f.Agent); !errors.Is(err, errCrash) {
			t.Errorf("a stopped agent gave %v", err)
		}
	})
}

func TestTokensOfAFailedRequestCount(t *testing.T) {
	t.Parallel()
	used := playback.Usage{InputTokens: 1000}
	f := newFixture(t, reply{Text: "Half", Usage: used, EarlyEnd: true}, reply{Status: 400})
	if _, err := f.run(); err == nil || f.usage().InputTokens != 1000 {
		t.Errorf("it used %+v, and ended with %v", f.usage(), err)
	}
}

func TestProvidersWithoutAKeyGetNoneAndCostNothing(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "this process's")
	t.Setenv("ANTHROPIC_API_KEY", "this process's")
	for _, api := range []string{"messages", "responses", "chat"} {
		f := newFixture(t, reply{Text: "Done."})
		f.Env, f.Model = append(f.Env, f.server.OpenAIEnv()...), "haiku"
		f.Kit = &Kit{sources: KitSources{Models: Models{
			Default: "local/org/model:7b", Providers: map[string]Provider{"local": {URL: f.server.KeylessURL() + "/v1", API: api}},
		}}}
		f.finishes("Done.")
		if u := f.usage(); f.request(0).Model != "org/model:7b" || u.Unpriced || u.CostUSD != 0 || u.InputTokens == 0 {
			t.Errorf("%s: asked %s, and used %+v", api, f.request(0).Model, u)
		}
	}
}

func TestProvidersCompact(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(_ *testing.T, start func(...reply) *fixture) {
		for _, refused := range []bool{false, true} {
			flood := calls("Bash", `{"command":"seq 9000"}`, "Bash", `{"command":"seq 9000"}`, "Bash", `{"command":"seq 9000"}`)
			if !refused {
				flood.Usage.CacheReadTokens = 79_000
			}
			f := start(flood, reply{Text: "A summary."}, reply{Text: "Done."})
			if refused {
				f.server.LimitContext(10_000)
			}
			f.finishes("Done.")
			f.told(2, "The brief.", "A summary.")
		}
	})
}

func TestProvidersCorrectMalformedCalls(t *testing.T) {
	t.Parallel()
	steps := []struct {
		reply reply
		told  string
	}{
		{calls("LS", `{"path": "a`), "not valid JSON"},
		{calls("Write", "{\"file_path\":\"b\",\"content\":\"x\ny\"}"), `write \n for a line break`},
		{calls("Read", `"{\"file_path\":\"a.txt\"}"`), "not a list, a number or an object in quotes; call again with {file_path: string"},
		{calls("read", readA), `did you mean "Read"?`},
		{calls("functions.Read", readA), `did you mean "Read"?`},
		{calls("", readA), "use one of: Read"},
		{calls("Read", `{"file_path":"a.txt","limit":"1"}`), "limit has the wrong type (string): it must be a whole number, without quotes"},
		{calls("Read", `{"path":"a.txt"}`), "it has no field path"},
		{reply{Calls: []playback.Call{{Name: "LS", ID: new("")}, {Name: "Read", Input: readA, ID: new("")}}}, "1\told"},
		{reply{Calls: []playback.Call{{Name: "LS", ID: new("the-same-id")}, {Name: "Read", Input: readA, ID: new("the-same-id")}}}, "1\told"},
		{reply{Calls: []playback.Call{{Name: "Read", Input: readA, ID: new("the-same-id")}}}, "1\told"},
		{reply{Calls: []playback.Call{{Name: "Read", Input: readA, ID: new("functions.Read:0")}}}, "1\told"},
		{reply{Stop: "max_tokens", Calls: []playback.Call{{Name: "LS", Input: `{"pa`}}}, "output limit"},
		{reply{Text: "```json\n{\"name\": \"read\", \"arguments\": {\"file_path\": \"a.txt\"}}\n```"}, "a call of Read as text"},
		{reply{Text: "<function=Bash>\n<parameter=command>ls</parameter>"}, "a call of Bash as text"},
		{calls("LS", "{}"), "a.txt"},
		{reply{Text: "Now:\nWrite(file_path=\"b\")"}, "a call of Write as text"},
	}
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		var replies []reply
		for _, step := range steps {
			replies = append(replies, step.reply)
		}
		const report = `Read a.txt, then Edit (twice). The API takes {"name": "x", "arguments": []}.`
		f := start(append(replies, reply{Text: report})...)
		f.finishes(report)
		for i, step := range steps {
			f.told(i+1, step.told)
		}
		if status := f.slot.Repo.Git("status", "--short"); status != "" {
			t.Errorf("a malformed call ran: %s", status)
		}
	})
}

func TestTextThatLeadsNowhereEndsTheAgent(t *testing.T) {
	t.Parallel()
	for _, again := range []reply{{Text: `<tool_call>{"name":"LS","arguments":{}}</tool_call>`}, {Text: "The gate is to", Stop: "max_tokens"}} {
		f := newFixture(t, again, again, calls("LS", "{}"), again, again, again)
		if _, err := f.run(); !errors.Is(err, ErrStuck) || len(f.requests) != 6 {
			t.Errorf("%q: got %v after %d requests", again.Text, err, len(f.requests))
		}
	}
}

// The fallback is of another API or model, which refuses the first one's thinking and ids.
func TestProvidersFallBack(t *testing.T) {
	t.Parallel()
	forEachAPI(t, func(t *testing.T, start func(...reply) *fixture) {
		for spare, faults := range map[string][]reply{
			"p/spare": {{Status: 404}}, "haiku-elsewhere": slices.Repeat([]reply{{Status: 529}}, 3), "gpt-6-luna": slices.Repeat([]reply{{EarlyEnd: true}}, 3),
		} {
			look := calls("Read", readA)
			look.Text, look.Redacted = "Looking.", false
			f := start(slices.Concat([]reply{look}, faults, []reply{look, look, {Text: "Done."}})...)
			f.Env, f.Kit.sources.Models.Fallback, f.MaxTurns = append(f.Env, f.server.OpenAIEnv()...), spare, 3
			if _, err := f.run(); !errors.Is(err, ErrTurnLimit) {
				t.Fatal(err)
			}
			f.finishes("Done.")
			n := len(faults)
			if first, second, resumed := f.request(n+1), f.request(n+2), f.request(n+3); !strings.HasSuffix(spare, first.Model) ||
				first.Thoughts != 0 || second.Model != first.Model || second.Thoughts != 1 || resumed.Model != "model" {
				t.Errorf("%s: went on with %s (%d thoughts), %s (%d), %s", spare, first.Model, first.Thoughts, second.Model, second.Thoughts, resumed.Model)
			}
			if !slices.ContainsFunc(f.activities, func(activity string) bool { return strings.HasSuffix(activity, "going on with p/spare") }) && spare == "p/spare" {
				t.Errorf("nobody was told: %v", f.activities)
			}
		}
	})
}

// askOnce makes one request of a server that gives a fixed answer.
func askOnce(t *testing.T, api string, status int, header, body string) (Entry, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		if name, value, ok := strings.Cut(header, ": "); ok {
			w.Header().Set(name, value)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	link, err := Models{Providers: map[string]Provider{"p": {URL: server.URL, API: api, KeyVariable: "K"}}}.link("p/m", []string{"K=a-secret-key"})
	if err != nil {
		t.Fatal(err)
	}
	return NewRuntime().connect(link, nil).Model.Ask(t.Context(), chat.Request{})
}

func TestErrorsAreClassified(t *testing.T) {
	t.Parallel()
	const all, openAI = "messages responses chat", "responses chat"
	for name, tt := range map[string]struct {
		apis         string
		status       int
		header, body string
		fault        chat.Fault
		pause        time.Duration
	}{
		"rate limit":      {all, 429, "Retry-After: 20", `{"error":{"type":"rate_limit_error"}}`, chat.Busy, 20 * time.Second},
		"date gone by":    {all, 529, "Retry-After: Mon, 02 Jan 2006 15:04:05 GMT", "", chat.Busy, 0},
		"proxy's page":    {all, 502, "Retry-After: soon", "<html>", chat.Transient, 0},
		"body too large":  {all, 413, "", "", chat.TooLong, 0},
		"connection lost": {all, 0, "", "", chat.Transient, 0},
		"key quoted":      {all, 401, "", `{"error":{"message":"a-secret-key is wrong"}}`, chat.Fatal, 0},
		"llama.cpp full":  {all, 400, "", `{"error":{"code":400,"message":"try increasing it","type":"exceed_context_size_error"}}`, chat.TooLong, 0},
		"spend limit":     {"messages", 429, "", `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`, chat.Fatal, 0},
		"no quota":        {openAI, 429, "", `{"error":{"code":"insufficient_quota"}}`, chat.Fatal, 0},
		"overloaded":      {openAI, 503, "", `{"error":{"code":"server_is_overloaded"}}`, chat.Busy, 0},
		"vLLM full":       {openAI, 400, "", `{"object":"error","message":"This model's maximum context length is 8192 tokens."}`, chat.TooLong, 0},
		"error as text":   {openAI, 404, "", `{"error":"no such model"}`, chat.Fatal, 0},
		"redirect":        {all, 307, "Location: /elsewhere", "", chat.Fatal, 0},
		"a web page":      {all, 200, "Content-Type: text/html", "<html>", chat.Fatal, 0},
		"status as code":  {openAI, 200, "", "data: {\"error\":{\"code\":429}}\n\n", chat.Busy, 0},
		"error event":     {"responses", 200, "", "data: {\"type\":\"error\",\"code\":\"context_length_exceeded\"}\n\n", chat.TooLong, 0},
	} {
		for api := range strings.FieldsSeq(tt.apis) {
			_, err := askOnce(t, api, tt.status, tt.header, tt.body)
			if got, ok := errors.AsType[*chat.Error](err); !ok || got.Fault != tt.fault || got.RetryAfter != tt.pause || strings.Contains(got.Message, "secret") {
				t.Errorf("%s, %s: got %#v", name, api, err)
			}
		}
	}
}

func TestCompatibleServersHabits(t *testing.T) {
	t.Parallel()
	var body string
	for _, delta := range []string{ // one index for all calls, arguments as an object, and no usage
		`{"reasoning":"Hm.","reasoning_details":[{"data":"x"}]}`,
		`{"tool_calls":[{"index":0,"function":{"name":"LS","arguments":"{}"},"extra_content":{"k":1}}]}`,
		`{"tool_calls":[{"index":0,"id":"call_0","function":{"name":"Read","arguments":{"file_path":"a"}}}]}`,
		`{},"finish_reason":"stop"`,
	} {
		body += `data: {"choices":[{"delta":` + delta + "}]}\n\n"
	}
	got, err := askOnce(t, "chat", 200, "", body)
	if err != nil || len(got.Blocks) != 3 {
		t.Fatalf("got %+v, %v", got, err)
	}
	contains(t, got.Blocks[0].Signature, `"reasoning"`, `{"data":"x"}`, `{"k":1}`)
	if read := got.Blocks[2]; read.Label("") != "Read a" || read.ID == "call_0" || got.ContextTokens == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestOpenAIChargesForSearchesAlone(t *testing.T) {
	t.Parallel()
	const call = `{"type":"web_search_call","action":{"type":%q}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `data: {"type":"response.completed","response":{"usage":{"input_tokens":1},"output":[`+call+","+call+","+call+"]}}\n\n",
			"search", "open_page", "find_in_page")
	}))
	defer server.Close()
	link, err := Models{}.link("gpt-6-luna", []string{"OPENAI_API_KEY=k", "OPENAI_BASE_URL=" + server.URL})
	if err != nil {
		t.Fatal(err)
	}
	got, err := NewRuntime().connect(link, nil).Model.Ask(t.Context(), chat.Request{Search: &chat.Search{}})
	if err != nil || math.Abs(got.Usage.CostUSD-0.01) > 1e-6 {
		t.Errorf("got %+v, %v", got.Usage, err)
	}
}

func TestModelNames(t *testing.T) {
	t.Parallel()
	m := Models{Providers: map[string]Provider{"local": {}}, Aliases: map[string]string{"tiny": "local/tiny", "fable": "local/big"}}
	for _, tt := range []struct{ run, name, want string }{
		{"", "", "anthropic/claude-sonnet-5-5"}, {"opus", "haiku", "anthropic/claude-haiku-5-5"},
		{"gpt-6.2-sol", "haiku", "openai/gpt-6-luna"}, {"openai/at-a-gateway", "haiku", "openai/at-a-gateway"},
		{"tiny", "haiku", "local/tiny"}, {"tiny", "fable", "local/big"}, {"tiny", "anthropic/haiku", "anthropic/claude-haiku-5-5"},
		{"", "o3", "openai/o3"}, {"", "anthropic/vendor/id", "anthropic/vendor/id"},
		{"qwen3:4b", "haiku", "anthropic/qwen3:4b"}, {"us.anthropic.claude-next", "haiku", "anthropic/claude-haiku-5-5"},
	} {
		m.Default = tt.run
		if got, _ := m.Describe(tt.name); got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
	if got := m.ForChild("tiny", "haiku") + " " + m.ForChild("opus", "haiku"); got != "local/tiny haiku" {
		t.Errorf("children get %s", got)
	}
	for name, want := range map[string]string{"locl/x": `unknown provider "locl"`, "local/": "unknown model", "tinny": `did you mean "tiny"?`} {
		contains(t, fmt.Sprint(m.CheckModel(name)), want)
	}
}
