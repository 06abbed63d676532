package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/agents/internal/permission"
	"coppice/agents/internal/tool"
	"coppice/internal/proc"
)

const fakeArgument = "fake-agent"

// init lets the test binary stand in for a program such as pi: it takes a conversation, an MCP file and a prompt.
func init() {
	if len(os.Args) != 5 || os.Args[1] != fakeArgument {
		return
	}
	said, err := fakeAgent(context.Background(), os.Args[2], os.Args[3], os.Args[4])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(said)
	os.Exit(0)
}

func fakeAgent(ctx context.Context, conversation, mcpFile, prompt string) (string, error) {
	dir, _ := os.Getwd()
	here := plainFolder{dir, proc.NewGroup(conversation)}
	tools, err := fakeTools(ctx, here, mcpFile)
	if err != nil {
		return "", err
	}
	return NewRuntime().Run(ctx, Agent{
		Type: builtinTypes()[0], Authority: NewAuthority("bypass", false), Env: os.Environ(), Workspace: here, Tools: tools,
		Transcript: fileTranscript(filepath.Join(os.Getenv("HOME"), conversation)), Inputs: []Input{{ID: mcpFile, Text: prompt}},
	})
}

func fakeTools(ctx context.Context, l proc.Launcher, mcpFile string) (tools []Tool, _ error) {
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	text, err := os.ReadFile(mcpFile)
	theirIn, ourIn, inErr := os.Pipe()
	ourOut, theirOut, outErr := os.Pipe()
	if err := errors.Join(err, inErr, outErr, json.Unmarshal(text, &config)); err != nil {
		return nil, err
	}
	server := config.MCPServers["coppice"]
	if _, err := l.Start(ctx, proc.Command{Args: append([]string{server.Command}, server.Args...), Stdin: theirIn, Stdout: theirOut}); err != nil {
		return nil, err
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "fake"}, nil).Connect(ctx, &mcp.IOTransport{Reader: ourOut, Writer: ourIn}, nil)
	if err != nil {
		return nil, err
	}
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		schema, _ := json.Marshal(listed.InputSchema)
		tools = append(tools, tool.Raw(tool.Spec{Name: "mcp__coppice__" + listed.Name, Description: listed.Description}, permission.Harmless, schema,
			func(ctx context.Context, input json.RawMessage) (string, error) {
				result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: listed.Name, Arguments: input})
				if err != nil {
					return "", err
				}
				return result.Content[0].(*mcp.TextContent).Text, nil
			}))
	}
	return tools, nil
}

type plainFolder struct {
	dir   string
	group *proc.Group
}

func (p plainFolder) Dir() string     { return p.dir }
func (p plainFolder) TempDir() string { return os.Getenv("HOME") }

func (p plainFolder) Start(ctx context.Context, c proc.Command) (*proc.Process, error) {
	c.Dir, c.Env = cmp.Or(c.Dir, p.dir), slices.Concat(os.Environ(), c.Env)
	return p.group.Start(ctx, c)
}

type fileTranscript string

func (f fileTranscript) Load(context.Context) (entries []Entry, _ error) {
	text, err := os.ReadFile(string(f))
	if err != nil {
		return nil, nil //nolint:nilerr // a new conversation
	}
	return entries, json.Unmarshal(text, &entries)
}

func (f fileTranscript) Append(ctx context.Context, more ...Entry) error {
	entries, err := f.Load(ctx)
	text, encodeErr := json.Marshal(append(entries, more...))
	return errors.Join(err, encodeErr, os.WriteFile(string(f)+".new", text, 0o600), os.Rename(string(f)+".new", string(f)))
}
