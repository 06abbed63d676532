package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"

	"coppice/agents/internal/tool"
)

const (
	defaultGrepLines = 250
	maxGrepBytes     = 30_000
)

var grepSpec = tool.Spec{
	Name: "Grep", Argument: "path",
	Description: "Searches the content of files. Binary files are skipped, and so are those that git ignores, unless path names them.",
	Concurrent:  true,
}

type grepInput struct {
	Pattern    string `json:"pattern" jsonschema:"A regular expression, in RE2 syntax"`
	Path       string `json:"path,omitempty" jsonschema:"A file or folder, by default your working folder"`
	Glob       string `json:"glob,omitempty" jsonschema:"Files to search, such as *.{ts,tsx}; a leading ! excludes"`
	Type       string `json:"type,omitempty" jsonschema:"A language, such as go, py or rust"`
	OutputMode string `json:"output_mode,omitempty" jsonschema:"files_with_matches (the default), content or count"`
	After      *int   `json:"-A,omitempty" jsonschema:"Lines to show after a match"`
	Before     *int   `json:"-B,omitempty" jsonschema:"Lines to show before a match"`
	Around     int    `json:"-C,omitempty" jsonschema:"Lines to show on both sides"`
	Context    int    `json:"context,omitempty" jsonschema:"The same as -C"`
	Numbers    *bool  `json:"-n,omitempty" jsonschema:"Show line numbers; true by default"`
	IgnoreCase bool   `json:"-i,omitempty" jsonschema:"Ignore case"`
	OnlyMatch  bool   `json:"-o,omitempty" jsonschema:"Show only the matched text"`
	Multiline  bool   `json:"multiline,omitempty" jsonschema:"Let a match, and a dot, span lines"`
	HeadLimit  *int   `json:"head_limit,omitempty" jsonschema:"Lines of output to show; 250 by default, 0 for all"`
	Offset     int    `json:"offset,omitempty" jsonschema:"Lines of output to skip"`
}

func (f files) grep(ctx context.Context, call tool.Call, in grepInput) (tool.Output, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, searchTimeout, errSearchTimeout)
	defer cancel()
	m, err := newMatcher(in)
	if err != nil {
		return tool.Output{}, err
	}
	candidates, err := f.candidates(ctx, m, in)
	if err != nil {
		return tool.Output{}, err
	}
	f.screens = tool.TermsOf(call).Screens
	out := window{skip: max(in.Offset, 0), room: valueOr(in.HeadLimit, defaultGrepLines)}
	if out.room <= 0 {
		out.room = math.MaxInt
	}
	// Batches keep the output in order, and let the search end when it is full.
	for paths := range candidates {
		for batch := range slices.Chunk(paths, 16*runtime.GOMAXPROCS(0)) {
			if ctx.Err() != nil {
				break
			}
			for _, found := range f.searchAll(m, batch, out.needs()) {
				if !out.add(found) {
					return tool.Output{Text: out.String()}, nil
				}
			}
		}
	}
	return tool.Output{Text: out.String()}, context.Cause(ctx)
}

func valueOr[T int | bool](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func (f files) candidates(ctx context.Context, m matcher, in grepInput) (iter.Seq[[]string], error) {
	path := f.absolute(in.Path)
	info, err := f.stat(in.Path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return slices.Chunk([]string{path}, 1), nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a regular file", in.Path)
	}
	filter, err := newFilter(in.Glob, in.Type)
	if err != nil {
		return nil, err
	}
	names, err := f.searchable(ctx, path)
	prefix := f.display(path + "/")
	return f.mayMatch(ctx, m, path, slices.DeleteFunc(names, func(name string) bool { return !filter.admits(name, prefix+name) })), err
}

// findings is what one file gave.
type findings struct {
	lines    []string
	tooLarge bool
}

func (f files) searchAll(m matcher, paths []string, limit int) []findings {
	all := make([]findings, len(paths))
	sideBySide(len(paths), func(i int) {
		content, err := f.readWhole(paths[i])
		all[i].tooLarge = errors.Is(err, errTooLarge)
		if err == nil && !isBinary(content) {
			all[i].lines = m.search(f.display(paths[i]), content, limit)
		}
	})
	return all
}

// window collects the part of the output that was asked for.
type window struct {
	skip, room int
	text       strings.Builder
	passed     int
	overflowed bool
	tooLarge   int
}

// needs returns how many more lines can matter: each shown takes two bytes at least.
func (w *window) needs() int { return min(w.skip, math.MaxInt32) + min(w.room, maxGrepBytes) + 1 }

// add reports whether there was room for all of found.
func (w *window) add(found findings) bool {
	if found.tooLarge {
		w.tooLarge++
	}
	for _, line := range found.lines {
		switch {
		case w.skip > 0:
			w.skip--
		case w.room == 0 || w.text.Len() > maxGrepBytes:
			w.overflowed = true
			return false
		default:
			w.room--
			w.text.WriteString(line + "\n")
		}
		w.passed++
	}
	return true
}

func (w *window) String() string {
	text := cmp.Or(w.text.String(), "No matches found\n")
	if w.text.Len() == 0 && w.passed > 0 {
		text = fmt.Sprintf("[The output has only %d lines.]\n", w.passed)
	}
	if w.overflowed {
		text += fmt.Sprintf("[There is more: narrow the search, or go on with offset %d.]\n", w.passed)
	}
	if w.tooLarge > 0 {
		text += fmt.Sprintf("[Files over %d MiB that were not searched: %d.]\n", maxFileBytes>>20, w.tooLarge)
	}
	return strings.TrimSuffix(text, "\n")
}
