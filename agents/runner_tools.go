package agents

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/runner"
	"coppice/agents/internal/tool"
	"coppice/internal/relay"
)

// ownTools are those that a runner has versions of, and is offered only if it borrows them.
var ownTools = []string{
	"Read", "Write", "Edit", "MultiEdit", "LS", "Glob", "Grep", "Bash", "Monitor", "NotebookRead", "NotebookEdit", "WebFetch", "WebSearch",
}

const endTurnToWrite = "You cannot write in this turn. End it now with one line, and you will be told to go on."

// lent returns the tools for the program. Plan mode cannot begin in the middle of a turn of one that need not ask.
func (t *turn) lent() tool.Set {
	return t.offered.Offered(func(name string, _ permission.Effect) bool {
		if name == enterPlanSpec.Name {
			return t.traits.AsksAlways
		}
		return !slices.Contains(ownTools, name) || slices.Contains(t.traits.Borrows, name)
	})
}

// serve offers the agent's tools to whatever connects, until stop is called. That ends the calls under way, and waits for them.
func (t *turn) serve(socket *relay.Socket) (stop func()) {
	ctx, cancel := context.WithCancel(t.life)
	server := mcp.NewServer(&mcp.Implementation{Name: runner.ServerName, Version: "1"}, nil)
	for _, offered := range t.lent() {
		name, description, schema := offered.Definition()
		// Programs make calls side by side only with this hint. It lets nothing past the guard.
		hints := &mcp.ToolAnnotations{ReadOnlyHint: tool.SpecOf(offered).Concurrent}
		server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: schema, Annotations: hints},
			func(calling context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				defer context.AfterFunc(calling, cancel)()
				return t.answer(ctx, offered, request.Params.Arguments)
			})
	}
	var sessions sync.WaitGroup
	sessions.Go(func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			sessions.Go(func() { _ = server.Run(ctx, &mcp.IOTransport{Reader: conn, Writer: conn}) }) // the program reports a server that it lost
		}
	})
	return func() {
		cancel()
		_ = socket.Close()
		sessions.Wait()
	}
}

// answer passes a call through the dispatcher, as the built-in loop does.
func (t *turn) answer(ctx context.Context, called Tool, input json.RawMessage) (*mcp.CallToolResult, error) {
	defer t.watchdog.Hold()()
	spec := tool.SpecOf(called)
	if !spec.Concurrent {
		t.alone.Lock()
		defer t.alone.Unlock()
	}
	id := t.callID(spec.Name, input)
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.serving, id)
	}()
	var result Entry
	dispatcher := tool.Dispatcher{Tools: t.offered, Guard: t.guard, Record: func(ctx context.Context, results ...Entry) error {
		result = results[0]
		return t.past.Append(ctx, Entry{
			Kind: chat.KindServed, Runner: t.Runner.Name, ID: id,
			Decision: result.Decision, Planning: result.Planning, Skill: result.Skill, Background: result.Background, Usage: result.Usage,
		})
	}}
	if err := dispatcher.Run(ctx, []chat.Block{blockOf(runner.Call{ID: id, Name: spec.Name, Input: input})}); err != nil {
		if ctx.Err() == nil {
			t.fail(err)
		}
		return nil, errors.New("the call was cut off")
	}
	if !t.traits.AsksAlways {
		if result.Planning != nil {
			result.Body = paragraphs(result.Body, endTurnToWrite)
		}
		result.Body = paragraphs(result.Body, t.Mail(t.life))
	}
	content := []mcp.Content{&mcp.TextContent{Text: result.Body}}
	for _, m := range result.Media {
		if m.Type != chat.PDF {
			content = append(content, &mcp.ImageContent{MIMEType: m.Type, Data: m.Data})
		}
	}
	return &mcp.CallToolResult{Content: content, IsError: result.Failed}, nil
}

// callID follows from the call, so that one which was cut off and is made again finds its child or its question.
func (t *turn) callID(name string, input []byte) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	stem := fmt.Sprintf("%s-%.8x", name, sha256.Sum256(input))
	for n := 1; ; n++ {
		if id := fmt.Sprintf("%s-%d", stem, n); !t.serving[id] && !t.past.Served(id) {
			t.serving[id] = true
			return id
		}
	}
}
