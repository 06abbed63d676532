package files

import (
	"context"
	"errors"
	"fmt"

	"coppice/agents/internal/tool"
)

var multiEditSpec = tool.Spec{
	Name: "MultiEdit", Argument: "file_path",
	Description: "Makes several edits to one file, by the rules of Edit. " +
		"Each applies to the result of the one before. If any fails, none is made.",
}

type multiEditInput struct {
	FilePath string        `json:"file_path"`
	Edits    []replacement `json:"edits"`
}

func (f files) multiEdit(_ context.Context, _ tool.Call, in multiEditInput) (tool.Output, error) {
	if len(in.Edits) == 0 {
		return tool.Output{}, errors.New("edits is empty; give at least one")
	}
	return f.change(in.FilePath, func(text string, exists bool) (string, error) {
		for i, edit := range in.Edits {
			var err error
			if text, err = edit.apply(text, exists || i > 0); err != nil {
				return "", fmt.Errorf("edit %d of %d: %w", i+1, len(in.Edits), err)
			}
		}
		return text, nil
	})
}
