package toolbox

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"coppice/agents"
	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

const filesPerAgent = 10

type listAgentsInput struct {
	Q      string `json:"q,omitempty" jsonschema:"Keep only the lines that hold this text."`
	Cursor string `json:"cursor,omitempty" jsonschema:"Where the last listing said to go on."`
}

func (c Caller) listAgentsTool() agents.Tool {
	return agents.NewTool(agents.ToolSpec{
		Name: "ListAgents", Rare: true, Concurrent: true, Rejoin: true,
		Description: "Lists the agents and sessions in this repository: each one's name for SendMessage, its kind, status and task, " +
			"what it waits for, and the files that it is changing.",
	}, c.listAgents)
}

func (c Caller) listAgents(ctx context.Context, _ agents.Call, in listAgentsInput) (string, error) {
	entries, err := ask(ctx, c, protocol.Directory, protocol.DirectoryRequest{Latest: true})
	if err != nil {
		return "", err
	}
	var lines []string
	for _, entry := range entries {
		if line := c.describe(entry); strings.Contains(strings.ToLower(line), strings.ToLower(in.Q)) {
			lines = append(lines, line)
		}
	}
	return page(lines, in.Cursor, "Nobody is listed.")
}

// describe quotes what others wrote, so that it stays on its line.
func (c Caller) describe(e protocol.Entry) string {
	kind := string(e.Kind)
	if !e.ReadsMail() {
		kind = "command"
	} else if e.Kind == record.AgentParty {
		kind += " of type " + e.Type
	}
	parts := []string{fmt.Sprintf("%q: %s", e.FullName(), kind), e.Status}
	if e.Address == c.Address {
		parts = append(parts, "this is you")
	}
	if e.Task != "" {
		parts = append(parts, fmt.Sprintf("task %q", e.Task))
	}
	if e.WaitsFor != "" {
		parts = append(parts, strconv.Quote(e.WaitsFor))
	}
	if files := slices.Clone(e.Files); len(files) > 0 {
		if more := len(files) - filesPerAgent; more > 0 {
			files = append(files[:filesPerAgent], fmt.Sprintf("and %d more", more))
		}
		parts = append(parts, fmt.Sprintf("changing %q", files))
	}
	return strings.Join(parts, ", ")
}
