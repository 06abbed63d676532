package mcpclient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"coppice/internal/lazy"
)

const (
	maxNameBytes        = 64
	maxServerNameBytes  = 44
	maxDescriptionBytes = 2048
	maxListed           = 2000
)

// Tool is a server's tool, in a form that models' APIs accept.
type Tool struct {
	// Name is mcp__server__tool, unique in its Set.
	Name, Description string
	// Schema describes an object.
	Schema json.RawMessage
	// ReadOnly is the server's own claim.
	ReadOnly bool

	server *server
	remote string
}

// Tools starts the servers and returns their tools in a fixed order. A server
// that does not start is left out, with a warning.
func (s Set) Tools(ctx context.Context) (tools []Tool, warnings []string) {
	attempts, errs := make([]*attempt, len(s.servers)), make([]error, len(s.servers))
	var starting sync.WaitGroup
	for i, server := range s.servers {
		starting.Go(func() { attempts[i], errs[i] = server.await(ctx, retryPause) })
	}
	starting.Wait()
	for i, server := range s.servers {
		if errs[i] != nil {
			warnings = append(warnings, errs[i].Error())
			continue
		}
		for _, t := range attempts[i].tools {
			tools = append(tools, Tool{
				Name: toolName(server.entry.Name, t.Name, attempts[i].tools), Description: describe(t), Schema: objectSchema(t),
				ReadOnly: t.Annotations != nil && t.Annotations.ReadOnlyHint, server: server, remote: t.Name,
			})
		}
	}
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(tools, func(a, b Tool) bool { return a.Name == b.Name }), warnings
}

// toolError is a tool's own report that it did not work.
type toolError struct{ text string }

func (e *toolError) Error() string { return e.text }

// Call uses the tool, first starting its server again if that has died. Errors
// are meant for the model. The caller caps the text.
func (t Tool) Call(ctx context.Context, input json.RawMessage) (string, error) {
	if len(input) == 0 {
		input = json.RawMessage("{}")
	}
	return t.server.do(ctx, func(ctx context.Context, l *link) (string, error) {
		result, err := l.session.CallTool(ctx, &mcp.CallToolParams{Name: t.remote, Arguments: input})
		if err != nil {
			return "", err
		}
		if result.IsError {
			return "", &toolError{resultText(result)}
		}
		return resultText(result), nil
	})
}

var (
	forbidden   = lazy.Regexp(`[^A-Za-z0-9_-]`)
	underscores = lazy.Regexp(`__+`)
)

// serverName holds no "__" and does not end in "_", so that a rule for one server covers no other.
func serverName(name string) string {
	clean := strings.Trim(underscores().ReplaceAllString(forbidden().ReplaceAllString(name, "_"), "_"), "_")
	if clean == "" || len(clean) > maxServerNameBytes {
		return hashed(clean, name, maxServerNameBytes)
	}
	return clean
}

// toolName does not depend on the order of siblings, so it is the same after a restart.
func toolName(server, tool string, siblings []*mcp.Tool) string {
	clean := forbidden().ReplaceAllString(tool, "_")
	name := "mcp__" + server + "__" + clean
	clashes := clean != tool && slices.ContainsFunc(siblings, func(other *mcp.Tool) bool {
		return other.Name != tool && forbidden().ReplaceAllString(other.Name, "_") == clean
	})
	if clashes || len(name) > maxNameBytes {
		return hashed(name, tool, maxNameBytes)
	}
	return name
}

func hashed(name, original string, limit int) string {
	sum := sha256.Sum256([]byte(original))
	suffix := fmt.Sprintf("-%x", sum[:4])
	return name[:min(len(name), limit-len(suffix))] + suffix
}

func describe(t *mcp.Tool) string {
	text := cmp.Or(t.Description, t.Title, t.Name)
	if len(text) > maxDescriptionBytes {
		return strings.ToValidUTF8(text[:maxDescriptionBytes-len("…")], "") + "…"
	}
	return text
}

// objectSchema mends what would make a provider refuse the whole request.
func objectSchema(t *mcp.Tool) json.RawMessage {
	var schema object
	if raw, err := json.Marshal(t.InputSchema); err != nil || json.Unmarshal(raw, &schema) != nil || schema == nil {
		schema = object{}
	}
	properties := object{}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} { // not accepted at the top
		var branches []json.RawMessage
		_ = json.Unmarshal(schema[keyword], &branches) // absent or malformed: no branches
		for _, branch := range branches {
			_ = json.Unmarshal(branch, &struct{ Properties *object }{&properties}) // a branch may have none
		}
		delete(schema, keyword)
	}
	_ = json.Unmarshal(schema["properties"], &properties) // likewise
	if properties == nil {
		properties = object{}
	}
	if string(schema["required"]) == "null" {
		delete(schema, "required")
	}
	delete(schema, "$schema")
	schema["type"] = json.RawMessage(`"object"`)
	schema["properties"], _ = json.Marshal(properties) // both were decoded from JSON
	raw, _ := json.Marshal(schema)
	return raw
}

// collect gathers the pages of a list, which a server could make endless.
func collect[T any](pages iter.Seq2[*T, error]) ([]*T, error) {
	var items []*T
	for item, err := range pages {
		if err != nil {
			return nil, err
		}
		if len(items) == maxListed {
			break
		}
		if item != nil {
			items = append(items, item)
		}
	}
	return items, nil
}
