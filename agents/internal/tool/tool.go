// Package tool defines tools, and the one path by which they are called.
package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"coppice/agents/internal/chat"
)

// Spec describes a tool.
type Spec struct {
	Name, Description string
	// Concurrent calls may run beside one another.
	Concurrent bool
	// Rejoin says that a second call with the same Call.ID only attaches to the
	// first. A call that was cut off is then made again, not reported as interrupted.
	Rejoin bool
}

// Call identifies one use of a tool.
type Call struct{ ID string }

// Effect is what a tool does to the workspace, and so what permission it needs.
type Effect int

// The effects.
const (
	Harmless Effect = iota
	WritesFiles
	RunsCommands
)

// Output is what a call gave.
type Output struct {
	Text string
	// Seen becomes chat.Entry.Seen.
	Seen map[string]string
}

// Tool is something that a model can call.
type Tool struct {
	spec   Spec
	effect Effect
	schema *jsonschema.Schema
	// bind validates an input and returns the call that uses it.
	bind func(json.RawMessage) (boundCall, error)
}

type boundCall func(context.Context, Call) (Output, error)

// New returns a tool whose input has the schema of the struct In. It panics if In has none.
func New[In any](spec Spec, effect Effect, run func(context.Context, Call, In) (Output, error)) Tool {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", spec.Name, err))
	}
	loosen(schema)
	return Tool{spec: spec, effect: effect, schema: schema, bind: func(raw json.RawMessage) (boundCall, error) {
		in, err := decode[In](schema, raw)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, call Call) (Output, error) { return run(ctx, call, in) }, nil
	}}
}

// Set is the tools of one agent, in the order they are offered.
type Set []Tool

// Pick returns the named tools that s has, less those that write files if readOnly.
func (s Set) Pick(names []string, readOnly bool) Set {
	var picked Set
	for _, name := range names {
		t, known := s.find(name)
		_, repeated := picked.find(name)
		if known && !repeated && (!readOnly || t.effect != WritesFiles) {
			picked = append(picked, t)
		}
	}
	return picked
}

// Defs returns the tools as a model is told of them.
func (s Set) Defs() ([]chat.ToolDef, error) {
	defs := make([]chat.ToolDef, len(s))
	for i, t := range s {
		schema, err := json.Marshal(t.schema)
		if err != nil {
			return nil, fmt.Errorf("describe tool %s: %w", t.spec.Name, err)
		}
		defs[i] = chat.ToolDef{Name: t.spec.Name, Description: t.spec.Description, Schema: schema}
	}
	return defs, nil
}

func (s Set) find(name string) (Tool, bool) {
	for _, t := range s {
		if t.spec.Name == name {
			return t, true
		}
	}
	return Tool{}, false
}

func (s Set) names() []string {
	names := make([]string, len(s))
	for i, t := range s {
		names[i] = t.spec.Name
	}
	return names
}
