package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/syntax"

	"coppice/agents/internal/runner"
	"coppice/agents/internal/runner/rpc"
	"coppice/internal/lazy"
)

// call is all that an agent has said of one use of a tool. It says it in pieces.
type call struct {
	id                  acp.ToolCallId
	kind                acp.ToolKind
	status              acp.ToolCallStatus
	name, title, output string
	input               json.RawMessage
	// paths are absolute. None is ever dropped, so a later piece cannot hide one.
	paths []string
	// running is closed when the call is no longer pending.
	running             chan struct{}
	announced, returned bool
}

// knownInput holds the fields in which agents say what a call is about.
type knownInput struct {
	// Command is a string or a list of arguments.
	Command json.RawMessage
	URL     string
	// Files are those of a patch of opencode's.
	Files []struct{ FilePath, MovePath string }
}

func (c *call) merge(u acp.ToolCallUpdate, folder string) {
	c.kind, c.title = cmp.Or(c.kind, orZero(u.Kind.Ptr())), cmp.Or(orZero(u.Title.Ptr()), c.title)
	c.name = cmp.Or(c.name, orZero(u.Name.Ptr()), geminiName(orZero(u.Meta.Ptr())))
	if status := orZero(u.Status.Ptr()); status != "" && status != acp.ToolCallStatusPending {
		if c.status == "" {
			close(c.running)
		}
		c.status = status
	}
	if input := orZero(u.RawInput.Ptr()); len(rpc.Decode[map[string]json.RawMessage](input)) > 0 {
		c.input = input
	}
	var paths, texts []string
	for _, location := range orZero(u.Locations.Ptr()) {
		paths = append(paths, location.Path)
	}
	for _, file := range rpc.Decode[knownInput](c.input).Files {
		paths = append(paths, file.FilePath, file.MovePath)
	}
	for _, part := range orZero(u.Content.Ptr()) {
		if part.Diff != nil {
			paths = append(paths, part.Diff.Path)
		} else if part.Content != nil && part.Content.Content.Text != nil {
			texts = append(texts, part.Content.Content.Text.Text)
		}
	}
	c.output = cmp.Or(strings.Join(texts, "\n"), c.output)
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
		if !filepath.IsAbs(path) {
			path = folder + "/" + path // not cleaned: what .. means after a link is for the rules to find out
		}
		if !slices.Contains(c.paths, path) {
			c.paths = append(c.paths, path)
		}
	}
}

// fileTools are Coppice's tools for the kinds of call that are about files.
var fileTools = map[acp.ToolKind]struct{ name, field string }{
	acp.ToolKindRead: {"Read", "file_path"}, acp.ToolKindSearch: {"Grep", "path"},
	acp.ToolKindEdit: {"Edit", "file_path"}, acp.ToolKindDelete: {"Edit", "file_path"}, acp.ToolKindMove: {"Edit", "file_path"},
}

var notInName = lazy.Regexp(`[^\w-]+`)

// asCalls returns c in the terms of Coppice's tools, with a call for each file. A title is never taken
// for a command or a path, and what cannot be told gets a name that no tool of Coppice's has.
func (c *call) asCalls() (calls []runner.Call) {
	id, input := string(c.id), rpc.Decode[knownInput](c.input)
	switch tool, aboutFiles := fileTools[c.kind]; {
	case c.kind == acp.ToolKindExecute && commandOf(input.Command) != "":
		return []runner.Call{runner.NewCall(id, "Bash", map[string]string{"command": commandOf(input.Command)})}
	case c.kind == acp.ToolKindFetch && input.URL != "":
		return []runner.Call{runner.NewCall(id, "WebFetch", map[string]string{"url": input.URL})}
	case aboutFiles && len(c.paths) > 0:
		for i, path := range c.paths {
			calls = append(calls, runner.NewCall(id, tool.name, map[string]string{tool.field: path}))
			id = fmt.Sprintf("%s-%d", c.id, i+1)
		}
		return calls
	}
	name := c.mcpName()
	if name == "" {
		name = "mcp__acp__" + notInName().ReplaceAllString(cmp.Or(c.name, c.bareTitle(), string(c.kind), "other"), "_")
	}
	if c.input == nil {
		return []runner.Call{runner.NewCall(id, name, map[string]string{"title": c.title})}
	}
	return []runner.Call{{ID: id, Name: name, Input: c.input}}
}

// bareTitle returns a title that is a tool's name, as that of an MCP server's tool often is.
func (c *call) bareTitle() string {
	if cmp.Or(c.kind, acp.ToolKindOther) != acp.ToolKindOther || notInName().MatchString(c.title) {
		return ""
	}
	return c.title
}

const ownPrefix = "mcp__" + runner.ServerName + "__"

// mcpName returns mcp__SERVER__TOOL, if the agent has said enough for that.
func (c *call) mcpName() string {
	name := cmp.Or(c.name, c.bareTitle())
	if tool, ok := strings.CutPrefix(name, runner.ServerName+"_"); ok {
		return ownPrefix + strings.TrimPrefix(tool, "_")
	}
	if strings.HasPrefix(name, "mcp__") {
		return name
	}
	return ""
}

func commandOf(field json.RawMessage) string {
	words := rpc.Decode[[]string](field)
	for i, word := range words {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return ""
		}
	}
	return cmp.Or(strings.Join(words, " "), rpc.Decode[string](field))
}
