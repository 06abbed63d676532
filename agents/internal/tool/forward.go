package tool

import (
	"context"
	"encoding/json"

	"coppice/agents/internal/chat"
)

// Forward gives a call that has been allowed to another tool of the same name, if the set has one.
func (s Set) Forward(ctx context.Context, name string, call Call, input json.RawMessage) (out Output, found bool, err error) {
	t, found := s.Find(name)
	if !found {
		return out, false, nil
	}
	use, err := t.Bind(chat.Block{ID: call.ID, Name: name, Input: input})
	if err == nil {
		out, err = use.run(ctx, call)
	}
	return out, true, err
}
