// Package tooltest gives tests a workspace on a real repository, and calls tools as a model would.
package tooltest

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
	"coppice/internal/gittest"
	"coppice/internal/proc"
)

// Workspace is a tool.Workspace whose processes end with the test.
type Workspace struct {
	Repo  *gittest.Repo
	temp  string
	group *proc.Group
}

// NewWorkspace returns a checkout with the files.
func NewWorkspace(t testing.TB, files map[string]string) *Workspace {
	t.Helper()
	repo := gittest.New(t, files)
	repo.Env = append(repo.Env, "GORACE=atexit_sleep_ms=0") // the test binary is also a runner, and its relay
	w := &Workspace{Repo: repo, temp: t.TempDir(), group: proc.NewGroup("workspace " + repo.Dir)}
	t.Cleanup(func() {
		if err := w.group.Kill(); err != nil {
			t.Error(err)
		}
	})
	return w
}

// Dir implements tool.Workspace.
func (w *Workspace) Dir() string { return w.Repo.Dir }

// TempDir implements tool.Workspace.
func (w *Workspace) TempDir() string { return w.temp }

// Start implements tool.Workspace.
func (w *Workspace) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	c.Dir, c.Env = cmp.Or(c.Dir, w.Dir()), slices.Concat(w.Repo.Env, c.Env)
	return w.group.Start(ctx, c)
}

// Call returns the result of one call, with every permission.
func Call(t *testing.T, tools tool.Set, name, input string) (result chat.Entry) {
	t.Helper()
	dispatcher := tool.Dispatcher{
		Tools: tools,
		Guard: func(ctx context.Context, use tool.Use) (tool.Output, error) {
			return use.Run(ctx, permission.Authority{}, tool.Terms{})
		},
		Record: func(_ context.Context, entries ...chat.Entry) error { result = entries[0]; return nil },
	}
	if err := dispatcher.Run(t.Context(), []chat.Block{{Name: name, Input: []byte(input)}}); err != nil {
		t.Fatal(err)
	}
	return result
}
