package files

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/agents/internal/tool"
)

const maxGlobbed = 100

var globSpec = tool.Spec{
	Name: "Glob", Argument: "path",
	Description: "Finds files by name, ignored ones included, newest first.",
	Concurrent:  true,
}

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"Such as **/*.go or src/*.{ts,tsx}"`
	Path    string `json:"path,omitempty" jsonschema:"The folder to search, by default your working folder"`
}

func (f files) glob(ctx context.Context, call tool.Call, in globInput) (tool.Output, error) {
	if !doublestar.ValidatePattern(in.Pattern) {
		return tool.Output{}, fmt.Errorf("%q is not a valid pattern; close its brackets and braces, or escape them", in.Pattern)
	}
	if err := f.checkFolder(in.Path); err != nil {
		return tool.Output{}, err
	}
	base, pattern := doublestar.SplitPattern(in.Pattern)
	if !filepath.IsAbs(base) {
		base = filepath.Join(f.absolute(in.Path), base)
	}
	depth := strings.Count(pattern, "/")
	if strings.Contains(pattern, "**") {
		depth = math.MaxInt
	}
	ctx, cancel := context.WithTimeoutCause(ctx, searchTimeout, errSearchTimeout)
	defer cancel()
	names, err := walk(ctx, base, depth)
	if err != nil {
		return tool.Output{}, err
	}

	hidden := screen(call, base)
	var found []string
	modified := map[string]time.Time{}
	for _, name := range names {
		if !doublestar.MatchUnvalidated(pattern, name) {
			continue
		}
		path := filepath.Join(base, name)
		if info, err := os.Lstat(path); err == nil && !hidden(path) {
			found = append(found, f.display(path))
			modified[f.display(path)] = info.ModTime()
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return modified[b].Compare(modified[a]) })
	if extra := len(found) - maxGlobbed; extra > 0 {
		found = append(found[:maxGlobbed], fmt.Sprintf("[And %d more: narrow the pattern or the path.]", extra))
	}
	return tool.Output{Text: cmp.Or(strings.Join(found, "\n"), "No files found")}, nil
}
