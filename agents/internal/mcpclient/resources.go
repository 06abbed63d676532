package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ListResources is ListMcpResourcesTool: a line for each resource of the named
// server, or of all if name is empty, when one that fails is only noted.
func (s Set) ListResources(ctx context.Context, name string) (string, error) {
	servers := s.servers
	if name != "" {
		named, err := s.find(name)
		if err != nil {
			return "", err
		}
		servers = []*server{named}
	}
	var list strings.Builder
	for _, server := range servers {
		text, err := server.do(ctx, server.listResources)
		if err != nil && name != "" {
			return "", err
		}
		if err != nil {
			text = err.Error() + "\n"
		}
		list.WriteString(text)
	}
	return cmp.Or(strings.TrimSpace(list.String()), "No resources."), nil
}

func (s *server) listResources(ctx context.Context, l *link) (string, error) {
	if l.capabilities().Resources == nil {
		return "", nil
	}
	resources, err := collect(l.session.Resources(ctx, nil))
	var list strings.Builder
	for _, r := range resources {
		about := strings.Fields(r.Name + " " + r.MIMEType + " " + r.Description)
		fmt.Fprintf(&list, "server %s, uri %s: %.300s\n", s.entry.Name, r.URI, strings.Join(about, " "))
	}
	return list.String(), err
}

// ReadResource is ReadMcpResourceTool.
func (s Set) ReadResource(ctx context.Context, name, uri string) (string, error) {
	server, err := s.find(name)
	if err != nil {
		return "", err
	}
	return server.do(ctx, func(ctx context.Context, l *link) (string, error) {
		result, err := l.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		if err != nil {
			return "", err
		}
		var parts []string
		for _, contents := range result.Contents {
			parts = append(parts, resourceText(contents))
		}
		return cmp.Or(strings.Join(parts, "\n"), "(empty)"), nil
	})
}

// find takes only exact names, which are what permission rules have judged.
func (s Set) find(name string) (*server, error) {
	var names []string
	for _, server := range s.servers {
		if server.entry.Name == name {
			return server, nil
		}
		names = append(names, server.entry.Name)
	}
	return nil, fmt.Errorf("no MCP server is named %q; the servers are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}
