package files

import (
	"context"

	"coppice/agents/internal/tool"
)

var writeSpec = tool.Spec{
	Name: "Write", Argument: "file_path",
	Description: "Creates a file, and its folders, or replaces all of one that you have read. " +
		"To change part of a file, use Edit.",
}

type writeInput struct {
	FilePath string `json:"file_path"`
	Content  string `json:"content"`
}

func (f files) write(_ context.Context, _ tool.Call, in writeInput) (tool.Output, error) {
	return f.change(in.FilePath, func(string, bool) (string, error) { return in.Content, nil })
}
