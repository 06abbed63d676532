// Package tool defines tools, and the one path by which they are called.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
)

// Spec describes a tool.
type Spec struct {
	Name, Description string
	// Concurrent calls may run beside one another.
	Concurrent bool
	// Rejoin says that a second call with the same Call.ID only attaches to the
	// first. A call that was cut off is then made again, not reported as interrupted.
	Rejoin bool
	// Argument names the input field that rules such as Agent(Explore) match.
	Argument string
	// Command names the input field that holds a shell command, which is judged as Bash's is.
	Command string
	// Changes says that the tool is refused in plan mode, and not offered to read-only agents.
	Changes bool
	// Rare says that a model is told of the tool in one line, and of the rest when it asks.
	Rare bool
}

// Call identifies one use of a tool.
type Call struct {
	ID string
	// Authority is the caller's at this moment. Whatever the call starts must have no more.
	Authority permission.Authority

	terms Terms
}

// Terms are the conditions on which a call was allowed.
type Terms struct {
	// Graded says that a command was allowed for what its words mean, which no variable may change.
	Graded bool
	// ReadOnly says that a command was found to change nothing, which no git hook may undo.
	ReadOnly bool
	// Screens, if set, reports whether a file must not be shown, given its name and where that leads.
	Screens func(named, target string) bool
	// Delegate returns the name of an agent type, or why the caller may not start one.
	Delegate func(typeName string) (string, error)
	// ReadFile returns a file that the caller may read.
	ReadFile func(path string) ([]byte, error)
}

// TermsOf is no method, so that the public Call does not have it.
func TermsOf(c Call) Terms { return c.terms }

// Output is what a call gave. Beside an error, all but its Text still counts.
type Output struct {
	Text string
	// Remarks follow the text, and are not clipped with it.
	Remarks []string
	// Media, Usage, Seen, Decision, Planning, Skill and Background become those of the chat.Entry.
	Media      []chat.Media
	Usage      chat.Usage
	Seen       map[string]string
	Decision   *chat.Decision
	Planning   *bool
	Skill      string
	Background string
	// Halt, if set, ends the agent once the result is stored.
	Halt error
}

// Tool is something that a model can call.
type Tool struct {
	spec   Spec
	effect permission.Effect
	schema func() json.RawMessage
	// bind validates an input and returns the call that uses it.
	bind func(fields) (boundCall, error)
	// argument, if set, takes the place of Spec.Argument.
	argument func(Use) string
}

type boundCall func(context.Context, Call) (Output, error)

// anyJSON keeps a field of raw JSON from being described as a list of bytes.
var anyJSON = map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): {}}

// inputSchema describes the input of a tool. It is shared, and never changed.
type inputSchema struct {
	tree    *jsonschema.Schema
	encoded json.RawMessage
}

// schemas holds an inputSchema for each reflect.Type, since every agent makes its tools anew.
var schemas sync.Map

func schemaOf[In any]() inputSchema {
	if known, ok := schemas.Load(reflect.TypeFor[In]()); ok {
		return known.(inputSchema)
	}
	tree, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: anyJSON})
	loosen(tree)
	encoded, encodeErr := json.Marshal(tree)
	if err := errors.Join(err, encodeErr); err != nil {
		panic(fmt.Sprintf("tool input %s: %v", reflect.TypeFor[In](), err))
	}
	schemas.Store(reflect.TypeFor[In](), inputSchema{tree, encoded})
	return inputSchema{tree, encoded}
}

// New returns a tool whose input has the schema of the struct In. Its first use panics if In has none.
func New[In any](spec Spec, effect permission.Effect, run func(context.Context, Call, In) (Output, error)) Tool {
	encoded := func() json.RawMessage { return schemaOf[In]().encoded }
	return Tool{spec: spec, effect: effect, schema: encoded, bind: func(given fields) (boundCall, error) {
		schema := schemaOf[In]().tree
		in, err := decode[In](schema, given.known(schema))
		if err != nil {
			return nil, given.withStrays(schema, err)
		}
		return func(ctx context.Context, call Call) (Output, error) { return run(ctx, call, in) }, nil
	}}
}

// Raw returns a tool that checks its input by itself. The input is always an object.
func Raw(spec Spec, effect permission.Effect, schema json.RawMessage, run func(context.Context, json.RawMessage) (string, error)) Tool {
	return Tool{spec: spec, effect: effect, schema: func() json.RawMessage { return schema }, bind: func(given fields) (boundCall, error) {
		input, err := json.Marshal(given)
		return func(ctx context.Context, _ Call) (Output, error) {
			text, err := run(ctx, input)
			return Output{Text: text}, err
		}, err
	}}
}

// WithArgument returns t with rules matching what argument gives, for a tool whose input can spell one thing in several ways.
func WithArgument(t Tool, argument func(Use) string) Tool {
	t.argument = argument
	return t
}

// SpecOf is no method, nor is Bind, so that the public Tool has neither.
func SpecOf(t Tool) Spec { return t.spec }

// Definition returns the tool as a model is told of it.
func (t Tool) Definition() (name, description string, schema json.RawMessage) {
	return t.spec.Name, t.spec.Description, t.schema()
}

// Set is the tools of one agent, in the order they are offered.
type Set []Tool

// Offered returns the first tool of each name that passes a test.
func (s Set) Offered(offers func(name string, effect permission.Effect) bool) Set {
	var offered Set
	for _, t := range s {
		if _, repeated := offered.Find(t.spec.Name); !repeated && offers(t.spec.Name, t.effect) {
			offered = append(offered, t)
		}
	}
	return offered
}

// Describe replaces a tool's description.
func (s Set) Describe(index int, description string) { s[index].spec.Description = description }

// Find returns the tool of a name.
func (s Set) Find(name string) (Tool, bool) {
	for _, t := range s {
		if t.spec.Name == name {
			return t, true
		}
	}
	return Tool{}, false
}

// Names lists the tools.
func (s Set) Names() []string {
	names := make([]string, len(s))
	for i, t := range s {
		names[i] = t.spec.Name
	}
	return names
}
