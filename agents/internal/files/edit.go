package files

import (
	"context"

	"coppice/agents/internal/tool"
)

var editSpec = tool.Spec{
	Name: "Edit", Argument: "file_path",
	Description: "Replaces text in a file that you have read. old_string must match exactly, indentation included " +
		"and without Read's line numbers, and in one place only unless replace_all is set. The file's line ends are kept.",
}

type editInput struct {
	FilePath string `json:"file_path"`
	replacement
}

func (f files) edit(_ context.Context, _ tool.Call, in editInput) (tool.Output, error) {
	return f.change(in.FilePath, in.apply)
}
