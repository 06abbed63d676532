package tool

import (
	"context"
	"encoding/json"

	"coppice/agents/internal/chat"
	"coppice/agents/internal/permission"
)

// Use is a valid call that has yet to be judged.
type Use struct {
	Block   chat.Block
	Request permission.Request

	tool Tool
	run  boundCall
}

// Bind validates a call. Its errors tell a model how to correct it.
func Bind(t Tool, call chat.Block) (Use, error) {
	var given fields
	if json.Unmarshal(call.Input, &given) != nil || given == nil {
		given = fields{}
	}
	run, err := t.bind(given)
	request := permission.Request{Tool: t.spec.Name, Effect: t.effect, Input: given}
	if t.spec.Argument != "" {
		request.Argument = given.text(t.spec.Argument)
	}
	if t.spec.Command != "" {
		request.Command = given.text(t.spec.Command)
	}
	use := Use{Block: call, Request: request, tool: t, run: run}
	if t.argument != nil {
		use.Request.Argument = t.argument(use)
	}
	return use, err
}

// With returns the same call with another input.
func (u Use) With(input json.RawMessage) (Use, error) {
	u.Block.Input = input
	return Bind(u.tool, u.Block)
}

// Text returns a field of the input, or "" if it is no string.
func (u Use) Text(field string) string { return fields(u.Request.Input).text(field) }

// Run makes the call.
func (u Use) Run(ctx context.Context, authority permission.Authority, terms Terms) (Output, error) {
	return u.run(ctx, Call{ID: u.Block.ID, Authority: authority, terms: terms})
}

// Forward gives a call that has been allowed to another tool of the same name, if the set has one.
func (s Set) Forward(ctx context.Context, name string, call Call, input json.RawMessage) (out Output, found bool, err error) {
	t, found := s.Find(name)
	if !found {
		return out, false, nil
	}
	use, err := Bind(t, chat.Block{ID: call.ID, Name: name, Input: input})
	if err == nil {
		out, err = use.run(ctx, call)
	}
	return out, true, err
}
