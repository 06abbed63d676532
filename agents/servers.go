package agents

import (
	"context"
	"slices"
	"strings"

	"coppice/agents/internal/mcpclient"
	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
)

var (
	listResourcesSpec = tool.Spec{
		Name: "ListMcpResourcesTool", Argument: "server", Concurrent: true, Rare: true,
		Description: "Lists the documents and data that MCP servers offer.",
	}
	readResourceSpec = tool.Spec{
		Name: "ReadMcpResourceTool", Argument: "server", Concurrent: true, Rare: true,
		Description: "Reads one resource of an MCP server.",
	}
)

type listResourcesInput struct {
	Server string `json:"server,omitempty" jsonschema:"By default, all servers"`
}

type readResourceInput struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

// serverTools starts the MCP servers that the agent could use, unless they are running.
func (a *actor) serverTools(ctx context.Context, policy permission.Policy) (tools tool.Set) {
	entries := slices.DeleteFunc(mcpclient.Merge(a.Type.servers, a.Kit.servers), func(e mcpclient.Entry) bool { return !couldUse(policy, e.Name) })
	if len(entries) == 0 {
		return nil
	}
	servers := a.Kit.pool.Select(entries)
	found, warnings := servers.Tools(ctx)
	a.note(ctx, warnings...)
	for _, t := range found {
		// A server's word that a tool only reads decides what is offered, never what is allowed.
		if t.ReadOnly || !policy.ReadOnly {
			tools = append(tools, tool.Raw(tool.Spec{Name: t.Name, Description: t.Description, Concurrent: t.ReadOnly, Rare: true}, permission.External, t.Schema, t.Call))
		}
	}
	return append(tools,
		NewTool(listResourcesSpec, func(ctx context.Context, _ Call, in listResourcesInput) (string, error) {
			return servers.ListResources(ctx, in.Server)
		}),
		NewTool(readResourceSpec, func(ctx context.Context, _ Call, in readResourceInput) (string, error) {
			return servers.ReadResource(ctx, in.Server, in.URI)
		}),
	)
}

// couldUse is false for a server that is denied as a whole, or that a type's list of tools leaves out.
func couldUse(policy permission.Policy, server string) bool {
	for _, list := range policy.Tools {
		if !slices.ContainsFunc(list, func(entry string) bool {
			return strings.HasPrefix(entry+"__", "mcp__"+server+"__") || entry == listResourcesSpec.Name || entry == readResourceSpec.Name
		}) {
			return false
		}
	}
	policy.Tools = nil
	return policy.Offers("mcp__"+server+"__*", permission.External)
}
