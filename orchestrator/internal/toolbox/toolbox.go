// Package toolbox holds the tools that need the daemon. The same values serve
// agents and sessions.
package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// outputTools keep things with a run, so a session has none of them.
func (c Caller) outputTools() []agents.Tool {
	if c.Attempt == nil && c.Launch != nil {
		return nil
	}
	return []agents.Tool{c.artifactTool(), c.sendUserFile(), c.shareGuide(), c.reportFindings(), c.sendFeedback(), c.endConversation()}
}

const linesPerPage = 100

// page returns the lines from a cursor on, and says where the next page starts.
func page(lines []string, cursor, ifNone string) (string, error) {
	first, err := strconv.Atoi(cmp.Or(cursor, "0"))
	if err != nil || first < 0 {
		return "", fmt.Errorf("%.40q is not a cursor; leave it out to start from the top", cursor)
	}
	lines = lines[min(first, len(lines)):]
	if more := len(lines) - linesPerPage; more > 0 {
		lines = append(lines[:linesPerPage:linesPerPage], fmt.Sprintf(`%d more follow from cursor "%d".`, more, first+linesPerPage))
	}
	return cmp.Or(strings.Join(lines, "\n"), ifNone), nil
}

func ask[Request, Reply any](ctx context.Context, c Caller, to messaging.Endpoint[Request, Reply], request Request) (reply Reply, err error) {
	err = c.Use(ctx, func(bus *messaging.Bus) (err error) {
		reply, err = to.Call(ctx, bus, request)
		return err
	})
	return reply, err
}
