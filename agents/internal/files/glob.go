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
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"coppice/agents/internal/tool"
)

const maxGlobbed = 100

var globSpec = tool.Spec{
	Name:        "Glob",
	Description: "Finds files by name, ignored ones included, newest first.",
	Concurrent:  true,
}

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"Such as **/*.go or src/*.{ts,tsx}"`
	Path    string `json:"path,omitempty" jsonschema:"The folder to search, by default your working folder"`
}

// split returns the folder that is walked, which the pattern may put anywhere, and the rest of the pattern.
func (in globInput) split() (folder, pattern string) {
	if folder, pattern = doublestar.SplitPattern(in.Pattern); !filepath.IsAbs(folder) {
		folder = filepath.Join(in.Path, folder)
	}
	return folder, pattern
}

func (f files) glob(ctx context.Context, call tool.Call, in globInput) (tool.Output, error) {
	if !doublestar.ValidatePattern(in.Pattern) {
		return tool.Output{}, fmt.Errorf("%q is not a valid pattern; close its brackets and braces, or escape them", in.Pattern)
	}
	if err := f.checkFolder(in.Path); err != nil {
		return tool.Output{}, err
	}
	base, pattern := in.split()
	base = f.absolute(base)
	depth := strings.Count(pattern, "/")
	if strings.Contains(pattern, "**") {
		depth = math.MaxInt
	}
	ctx, cancel := context.WithTimeoutCause(ctx, searchTimeout, errSearchTimeout)
	defer cancel()
	type match struct {
		path     string
		modified time.Time
	}
	var matches []match
	var mu sync.Mutex
	hidden := screen(call, base)
	if err := walk(ctx, base, depth, func(name string) {
		if !matchName(pattern, name) {
			return
		}
		path := filepath.Join(base, name)
		if info, err := os.Lstat(path); err == nil && !hidden(path) {
			mu.Lock()
			defer mu.Unlock()
			matches = append(matches, match{path, info.ModTime()})
		}
	}); err != nil {
		return tool.Output{}, err
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(b.modified.Compare(a.modified), cmp.Compare(a.path, b.path)) })
	var found []string
	for _, m := range matches[:min(len(matches), maxGlobbed)] {
		found = append(found, f.display(m.path))
	}
	if extra := len(matches) - maxGlobbed; extra > 0 {
		found = append(found, fmt.Sprintf("[And %d more: narrow the pattern or the path.]", extra))
	}
	return tool.Output{Text: cmp.Or(strings.Join(found, "\n"), "No files found")}, nil
}

// matchName tries the commonest kind of pattern, such as **/*.go, on the last part of a name alone.
func matchName(pattern, name string) bool {
	if last, anyDepth := strings.CutPrefix(pattern, "**/"); anyDepth && !strings.Contains(last, "/") && !strings.Contains(last, "**") {
		pattern, name = last, filepath.Base(name)
	}
	return doublestar.MatchUnvalidated(pattern, name)
}
