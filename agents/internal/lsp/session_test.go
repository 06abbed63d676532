package lsp

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"coppice/agents/internal/files"
	"coppice/agents/internal/tool"
	"coppice/agents/internal/tooltest"
	"coppice/internal/proc"
)

const shapes = `package p

// Shape has an area.
type Shape interface{ Area() int }

type Square struct{ side int }

func (s Square) Area() int { return times(s.side) }

func times(n int) int { return n * n }

var _, _ = "😀", times(2)
`

type fixture struct {
	Session
	t    *testing.T
	slot *tooltest.Workspace
	tree files.Tree
	// started holds the servers' processes.
	started []*proc.Process
}

func newFixture(t *testing.T, pool *Pool, command ...string) *fixture {
	t.Helper()
	f := &fixture{t: t, slot: tooltest.NewWorkspace(t, map[string]string{
		"go.mod": "module p\n\ngo 1.22\n", "pkg/p.go": shapes, "pkg/secret.go": "package p\n\nvar password = times(1)\n",
	})}
	f.tree = files.NewTree(f.slot, func(named, _ string) bool { return strings.HasSuffix(named, "secret.go") })
	f.Session = Session{Pool: pool, Limit: 1, Workspace: tool.Through(f.slot, f, nil), Configs: []Config{
		{Name: "test", Command: command[0], Args: command[1:], Languages: map[string]string{".go": "go"}},
	}}
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	process, err := f.slot.Start(ctx, c)
	f.started = append(f.started, process)
	return process, err
}

func (f *fixture) running() int {
	return len(slices.DeleteFunc(slices.Clone(f.started), func(p *proc.Process) bool { return !proc.Alive(p.PID()) }))
}

func gopls(t *testing.T) string {
	t.Helper()
	path := os.Getenv("COPPICE_TEST_GOPLS")
	if path == "" && os.Getenv("CI") != "" {
		t.Fatal("COPPICE_TEST_GOPLS is not set")
	} else if path == "" {
		t.Skip("COPPICE_TEST_GOPLS does not name gopls")
	}
	return path
}

func (f *fixture) ask(ctx context.Context, operation string, line, character int) (string, error) {
	return f.Ask(ctx, f.tree, Query{operation, "pkg/p.go", line, character, "Square"}, func(Config) error { return nil })
}

func (f *fixture) answers(operation string, line, character int, want ...string) {
	f.t.Helper()
	got, err := f.ask(f.t.Context(), operation, line, character)
	if err != nil || strings.Contains(got, "secret") || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got, part) }) {
		f.t.Errorf("%s gave %v:\n%s\nwant %q", operation, err, got, want)
	}
}

func (f *fixture) edit(text string) string {
	f.t.Helper()
	f.slot.Repo.Write("pkg/p.go", text)
	report, err := f.Diagnose(f.t.Context(), f.tree, "pkg/p.go", func(Config) bool { return true })
	if err != nil {
		f.t.Fatal(err)
	}
	return report
}

func TestGopls(t *testing.T) {
	t.Parallel()
	f := newFixture(t, &Pool{}, gopls(t))
	f.answers("goToDefinition", 12, 17, "pkg/p.go:10:6: func times(n int) int")
	f.answers("findReferences", 10, 6, "pkg/p.go:8:37: func (s Square)", "pkg/p.go:12:17: var _")
	f.answers("hover", 4, 6, "type Shape interface", "Shape has an area.")
	f.answers("documentSymbol", 0, 0, "pkg/p.go:6:6: struct Square", "\n  pkg/p.go:6:21: field side int")
	f.answers("workspaceSymbol", 0, 0, "pkg/p.go:6:6: struct Square")
	f.answers("goToImplementation", 4, 6, "pkg/p.go:6:6: type Square")
	f.answers("prepareCallHierarchy", 10, 6, "pkg/p.go:10:6: function times")
	f.answers("incomingCalls", 10, 6, "pkg/p.go:8:17: ", "Area", "called on line 8")
	f.answers("outgoingCalls", 8, 17, "pkg/p.go:10:6: function times")

	f.slot.Repo.Write("pkg/new.go", "package p\n\nvar four = times(2)\n") // as a command would
	f.answers("findReferences", 10, 6, "pkg/new.go:3:12: var four")

	report := f.edit(strings.Replace(shapes, "func times", "func square", 1))
	if !strings.Contains(report, "pkg/p.go:8:37: error: undefined: times") || strings.Contains(report, "secret") {
		t.Errorf("after a bad edit: %s", report)
	}
	if report := f.edit(shapes); strings.Contains(report, "p.go") {
		t.Errorf("after it was mended: %s", report)
	}
	if f.Close(); len(f.started) != 1 || f.running() != 0 {
		t.Errorf("%d servers were started, and %d still run", len(f.started), f.running())
	}
}

func TestServersAreBounded(t *testing.T) {
	t.Parallel()
	pool := &Pool{}
	one, other := newFixture(t, pool, gopls(t)), newFixture(t, pool, gopls(t))
	one.answers("documentSymbol", 0, 0, "Square")
	pool.use(one.servers["test"])
	if other.edit("package") != "" || len(other.started) != 0 {
		t.Error("an edit took the place of a server in use")
	}
	other.edit(shapes)
	pool.release(one.servers["test"])
	for _, f := range []*fixture{other, one} {
		if f.answers("documentSymbol", 0, 0, "Square"); f.running() != 1 || one.running()+other.running() != 1 {
			t.Errorf("%d and %d servers run", one.running(), other.running())
		}
	}
}

func TestServersThatFail(t *testing.T) {
	t.Parallel()
	pool := &Pool{}
	f := newFixture(t, pool, "sh", "-c", "echo no toolchain >&2")
	for query, want := range map[Query]string{
		{Operation: "rename"}: "must be one of", {Operation: "hover", Line: 99}: "from 1 to 13", {Operation: "hover", Line: 1}: "which is: package p",
		{Operation: "documentSymbol"}: "it printed: no toolchain",
	} {
		if _, err := f.ask(t.Context(), query.Operation, query.Line, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", query, err)
		}
	}
	if f.edit(shapes); len(f.started) != 1 {
		t.Errorf("%d servers were started", len(f.started))
	}

	f = newFixture(t, pool, "sleep", "600")
	ctx, stop := context.WithCancel(t.Context())
	f.Workspace = tool.Through(f.slot, stopAfterStart{f, stop}, nil)
	if _, err := f.ask(ctx, "documentSymbol", 0, 0); !errors.Is(err, context.Canceled) || len(f.started) != 1 || f.running()+len(pool.servers) != 0 {
		t.Errorf("a silent server gave %v, and %d run", err, f.running())
	}
}

type stopAfterStart struct {
	*fixture
	stop func()
}

func (s stopAfterStart) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	defer s.stop()
	return s.fixture.Start(ctx, c)
}
