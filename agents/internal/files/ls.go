package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/agents/internal/tool"
)

const maxListed = 1000

var lsSpec = tool.Spec{
	Name: "LS", Argument: "path",
	Description: "Lists one folder. The names of folders end in a slash.",
	Concurrent:  true,
}

type lsInput struct {
	Path   string   `json:"path,omitempty" jsonschema:"By default your working folder"`
	Ignore []string `json:"ignore,omitempty" jsonschema:"Glob patterns of names to leave out"`
}

func (f files) ls(_ context.Context, call tool.Call, in lsInput) (tool.Output, error) {
	if err := f.checkFolder(in.Path); err != nil {
		return tool.Output{}, err
	}
	entries, err := os.ReadDir(f.absolute(in.Path))
	if err != nil {
		return tool.Output{}, err
	}
	hidden := screen(call, f.absolute(in.Path))
	var names []string
	for _, entry := range entries {
		ignores := func(pattern string) bool {
			return doublestar.MatchUnvalidated(strings.TrimSuffix(pattern, "/"), entry.Name())
		}
		if !isGitDir(entry.Name()) && !slices.ContainsFunc(in.Ignore, ignores) && !hidden(filepath.Join(f.absolute(in.Path), entry.Name())) {
			names = append(names, listedName(entry))
		}
	}
	if extra := len(names) - maxListed; extra > 0 {
		names = append(names[:maxListed], fmt.Sprintf("[And %d more: use Glob to narrow the list.]", extra))
	}
	return tool.Output{Text: cmp.Or(strings.Join(names, "\n"), "[The folder is empty.]")}, nil
}

func listedName(entry fs.DirEntry) string {
	if entry.IsDir() {
		return entry.Name() + "/"
	}
	return entry.Name()
}

func (f files) checkFolder(path string) error {
	info, err := f.stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder; use Read for a file", path)
	}
	return err
}
