package mcpclient

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/internal/gittest"
	"coppice/internal/proc"
)

// serve returns the entry of an HTTP server that wants a token, and a function that makes it forget its sessions.
func serve(t *testing.T, stateless bool) (entry string, restart func()) {
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	restart = func() {
		server := newServer()
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	}
	restart()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return `{"type":"http","url":"` + server.URL + `","headers":{"Authorization":"token"}}`, restart
}

func TestTransports(t *testing.T) {
	t.Parallel()
	stateful, _ := serve(t, false)
	stateless, _ := serve(t, true)
	for name, entry := range map[string]string{"stdio": stdio("new"), "old stdio": stdio("old"), "http": stateful, "stateless http": stateless} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			_, set := open(t, `{"s":`+entry+`}`, Source{})
			echo, refuse := find(t, set, "mcp__s__echo"), find(t, set, "refuse")
			if !echo.ReadOnly || refuse.ReadOnly || len(echo.Description) > maxDescriptionBytes || !utf8.ValidString(echo.Description) {
				t.Errorf("%+v", echo)
			}
			var agents sync.WaitGroup
			for i := range 20 {
				input := fmt.Sprintf(`{"n":%d}`, i)
				agents.Go(func() { expect(t, outcome(echo.Call(ctx, raw(input))), input) })
			}
			agents.Wait()
			expect(t, outcome(refuse.Call(ctx, nil)), "error: no\n[image/png, 3 bytes, not shown]")
			expect(t, outcome(set.ListResources(ctx, "")), "server s, uri test://note: note")
			expect(t, outcome(set.ReadResource(ctx, "s", "test://note")), "noted")
			expect(t, outcome(set.ReadResource(ctx, "t", "test://note")), "the servers are: s")
			missing := outcome(set.ReadResource(ctx, "s", "test://none"))
			if expect(t, missing, "not found"); strings.Contains(missing, "connects again") {
				t.Errorf("a refusal ended the connection: %s", missing)
			}
		})
	}
}

func TestProcessLife(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	pool, set := open(t, `{"s":`+stdio("new")+`}`, Source{}, "KEY1=one", "KEY2=two")
	pid := find(t, set, "pid")
	first := outcome(pid.Call(ctx, nil))
	if got := outcome(find(t, set, "keys").Call(ctx, nil)); got != ",two" {
		t.Errorf("keys: %s", got)
	}
	expect(t, outcome(set.ReadResource(ctx, "s", "test://none")), "not found")
	expect(t, outcome(find(t, pool.Select([]Entry{set.servers[0].entry}), "pid").Call(ctx, nil)), first)

	expect(t, outcome(find(t, set, "die").Call(ctx, nil)), "last words")
	second, err := strconv.Atoi(outcome(pid.Call(ctx, nil)))
	if err != nil || strconv.Itoa(second) == first {
		t.Fatalf("no restart: %d, %v", second, err)
	}
	pool.Close()
	if proc.Alive(second) {
		t.Error("the server outlived the pool")
	}
	expect(t, outcome(pid.Call(ctx, nil)), errClosed.Error())
}

func TestSlowCallLeavesTheServerRunning(t *testing.T) {
	t.Parallel()
	_, set := open(t, `{"s":`+stdio("new")+`}`, Source{}, "MCP_TOOL_TIMEOUT=20")
	before := find(t, set, "hang")
	life := set.servers[0].current.life
	expect(t, outcome(before.Call(t.Context(), nil)), "timed out after 20ms")
	if life.Err() != nil {
		t.Error("the connection was ended")
	}
}

func TestForgottenSessionIsRenewed(t *testing.T) {
	t.Parallel()
	entry, restart := serve(t, false)
	_, set := open(t, `{"s":`+entry+`}`, Source{})
	echo := find(t, set, "echo")
	restart()
	expect(t, outcome(echo.Call(t.Context(), raw(`{"a":1}`))), `{"a":1}`)
}

func TestFailingServersAreOnlyReported(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	cut := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer cut.Close()
	pool, set := open(t, `{"good":`+stdio("new")+`, "absent":{"command":"no-such-program"},
		"crash":{"command":"sh","args":["-c","echo >>starts; echo bad token >&2"]},
		"cut":{"type":"http","url":"`+cut.URL+`?key=${SECRET}"}, "moved":{"type":"http","url":"`+moved.URL+`"}}`, Source{}, "SECRET=hunter2")
	find(t, set, "mcp__good__echo")
	_, warnings := set.Tools(t.Context())
	all := strings.Join(warnings, "\n")
	for _, part := range []string{"absent: ", "bad token", "cut: ", "moved: "} {
		expect(t, all, part)
	}
	if strings.Contains(all, "hunter2") {
		t.Errorf("a secret is shown: %s", all)
	}
	if starts, _ := os.ReadFile(filepath.Join(pool.host.Dir, "starts")); len(starts) != 2 {
		t.Errorf("%d starts, want one for each protocol", len(starts))
	}
	expect(t, outcome(set.ListResources(t.Context(), "")), "test://note")
}

func TestSilentServer(t *testing.T) {
	t.Parallel()
	_, set := open(t, `{"s":{"command":"sleep","args":["600"]}}`, Source{}, "MCP_TIMEOUT=100")
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	set.Tools(gone) // must not spoil the start for the next agent
	_, warnings := set.Tools(t.Context())
	expect(t, strings.Join(warnings, ""), "timed out after 100ms")
}

func TestExampleMod(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.Abs("../../../examples/mod")
	config, err := os.ReadFile(filepath.Join(dir, ".mcp.json"))
	if err != nil {
		t.Fatal(err)
	}
	repo := gittest.New(t, map[string]string{"a": "a"})
	repo.Git("commit", "--allow-empty", "-m", `Say "hello"`)
	_, set := open(t, string(config), Source{Root: repo.Dir, Plugin: "mod", PluginRoot: dir})
	expect(t, outcome(find(t, set, "mcp__plugin_mod_history__recent_commits").Call(t.Context(), nil)), "Say-hello\n")
}

func TestPublishedServer(t *testing.T) {
	t.Parallel()
	path := os.Getenv("COPPICE_TEST_MCP_SERVER")
	if path == "" {
		const why = "set COPPICE_TEST_MCP_SERVER to the mcp-server-everything program of @modelcontextprotocol/server-everything"
		if os.Getenv("CI") != "" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	ctx := t.Context()
	_, set := open(t, `{"everything":{"command":`+strconv.Quote(path)+`,"args":["stdio"]}}`, Source{})
	expect(t, outcome(find(t, set, "mcp__everything__echo").Call(ctx, raw(`{"message":"hello"}`))), "Echo: hello")
	expect(t, outcome(find(t, set, "get-sum").Call(ctx, raw(`{"a":2,"b":40}`))), "42")
	expect(t, outcome(find(t, set, "get-sum").Call(ctx, raw(`{"a":"two"}`))), "error: ")
	expect(t, outcome(find(t, set, "get-tiny-image").Call(ctx, nil)), "[image/png, ")
	const uri = "demo://resource/static/document/features.md"
	expect(t, outcome(set.ListResources(ctx, "everything")), uri)
	expect(t, outcome(set.ReadResource(ctx, "everything", uri)), "# Everything Server")
}
