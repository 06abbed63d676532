// Package toolbox holds the tools that need the daemon. The same values serve
// agents and sessions.
package toolbox

import (
	"context"
	"slices"

	"coppice/agents"
	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// Caller is the agent or session that holds the tools.
type Caller struct {
	Name    string
	Address record.Address
	// Attempt is nil for a session.
	Attempt *record.AttemptRef
	Env     []string
	// Flags holds a session's settings, as in record.Settings, for the jobs that it makes.
	Flags map[string][]string
	// Root is the user's checkout, and Dir an agent's worktree.
	Root, Dir string
	// RunnerFor names the runner of an agent's child of a type, or its own for "". It is nil for a session.
	RunnerFor func(typeName string) string
	// Use lends the connection. A session's is made again after a crash, so a request must be safe to repeat.
	Use func(context.Context, func(*messaging.Bus) error) error
	// Launch starts a run for a session.
	Launch func(context.Context, Launch) (run string, err error)
}

// Launch is a run that a session asks for. Asking again with the same ID starts no other.
type Launch struct {
	ID, Title string
	Specs     []record.Spec
	Author    record.Author
}

// Tools returns the caller's tools.
func (c Caller) Tools() []agents.Tool {
	return slices.Concat(
		c.mailTools(),
		c.taskTools(),
		c.jobTools(),
		c.outputTools(),
	)
}

func ask[Request, Reply any](ctx context.Context, c Caller, to messaging.Endpoint[Request, Reply], request Request) (reply Reply, err error) {
	err = c.Use(ctx, func(bus *messaging.Bus) (err error) {
		reply, err = to.Call(ctx, bus, request)
		return err
	})
	return reply, err
}
