package mcpclient

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/internal/proc"
)

type raw = json.RawMessage

// TestMain makes the test binary a stdio server when SERVE is set.
func TestMain(m *testing.M) {
	kind := os.Getenv("SERVE")
	if kind == "" {
		os.Exit(m.Run())
	}
	stdin := bufio.NewReader(os.Stdin)
	first, _ := stdin.ReadString('\n')
	if kind == "old" && !strings.Contains(first, `"initialize"`) {
		os.Exit(1)
	}
	input := io.NopCloser(io.MultiReader(strings.NewReader(first), stdin))
	_ = newServer().Run(context.Background(), &mcp.IOTransport{Reader: input, Writer: os.Stdout})
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 2})
	text := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	add := func(name string, run func(context.Context, string) *mcp.CallToolResult) {
		server.AddTool(&mcp.Tool{
			Name: name, Description: strings.Repeat("é", 2000), InputSchema: raw(`{"type":"object"}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "echo"},
		}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return run(ctx, string(r.Params.Arguments)), nil
		})
	}
	add("echo", func(_ context.Context, input string) *mcp.CallToolResult { return text(input) })
	add("pid", func(context.Context, string) *mcp.CallToolResult { return text(strconv.Itoa(os.Getpid())) })
	add("keys", func(context.Context, string) *mcp.CallToolResult { return text(os.ExpandEnv("$KEY1,$KEY2")) })
	add("hang", func(ctx context.Context, _ string) *mcp.CallToolResult { <-ctx.Done(); return text("") })
	add("die", func(context.Context, string) *mcp.CallToolResult {
		// The words come after the end of its output, as they may seem to on a busy machine.
		signal.Ignore(syscall.SIGTERM)
		_ = os.Stdout.Close()
		time.Sleep(50 * time.Millisecond)
		println("last words")
		os.Exit(1)
		return nil
	})
	add("refuse", func(context.Context, string) *mcp.CallToolResult {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "no"}, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("abc")}}}
	})
	server.AddResource(&mcp.Resource{URI: "test://note", Name: "note"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "noted"}}}, nil
	})
	return server
}

func stdio(kind string) string {
	self, _ := os.Executable()
	return `{"command":` + strconv.Quote(self) + `,"env":{"SERVE":"` + kind + `","KEY2":"${KEY2:-}"}}`
}

// open gives servers a scratch home, and nothing of this process's environment but its PATH.
func open(t *testing.T, config string, source Source, env ...string) (*Pool, Set) {
	t.Helper()
	dir := t.TempDir()
	source.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, env...)
	entries, warnings := Parse([]byte(config), source)
	if warnings != nil {
		t.Fatal(warnings)
	}
	pool := NewPool(Host{Launcher: proc.NewGroup(dir), Dir: dir, Env: source.Env, Keys: []string{"KEY1", "KEY2"}})
	t.Cleanup(pool.Close)
	return pool, pool.Select(entries)
}

func find(t *testing.T, set Set, suffix string) Tool {
	t.Helper()
	tools, warnings := set.Tools(t.Context())
	for _, tool := range tools {
		if strings.HasSuffix(tool.Name, suffix) {
			return tool
		}
	}
	t.Fatalf("no %s among %d tools; warnings %q", suffix, len(tools), warnings)
	return Tool{}
}

// outcome is a result as one string to compare.
func outcome(text string, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

func expect(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %q, want %q in it", got, part)
	}
}
