package grade

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"coppice/agents/internal/realpath"
	"coppice/internal/lazy"
)

// anyWords is what an unquoted expansion gives: it may end one word and start another.
const anyWords = Unknown + " " + Unknown

var (
	// otherTilde is ~user, ~+ or ~-.
	otherTilde = lazy.Regexp(`(^|\{|\{.*,)~[^/]`)
	// parentGlob may match "..", in a bash before 5.2.
	parentGlob   = lazy.Regexp(`(^|/)\.[*?\[].*/`)
	errUnbounded = errors.New("the glob cannot be followed")
)

// expansion is a word whose substitutions have been followed and replaced by variables with their values.
type expansion struct {
	word   syntax.Word
	values map[string]string
}

func (g *grader) prepare(s state, word *syntax.Word, splits bool) (*syntax.Word, *expand.Config) {
	e := expansion{values: map[string]string{"HOME": s.home(), "PWD": s.dir}}
	e.word.Parts = g.substitute(s, &e, word.Parts, splits)
	if len(word.Parts) > 0 {
		if first, ok := word.Parts[0].(*syntax.Lit); ok && otherTilde().MatchString(first.Value) {
			e.word.Parts = slices.Insert(e.word.Parts, 0, e.variable(Unknown))
		}
	}
	return &e.word, &expand.Config{Env: expand.FuncEnviron(func(name string) string { return e.values[name] })}
}

func (e *expansion) variable(value string) syntax.WordPart {
	name := "v" + strconv.Itoa(len(e.values))
	e.values[name] = value
	return &syntax.ParamExp{Param: &syntax.Lit{Value: name}}
}

func (g *grader) substitute(s state, e *expansion, parts []syntax.WordPart, splits bool) []syntax.WordPart {
	// Braces are expanded first, and can lengthen a variable's name.
	braced := splits && slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, "{")
	})
	parts = slices.Clone(parts)
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			parts[i] = &syntax.DblQuoted{Parts: g.substitute(s, e, p.Parts, false)}
		default:
			value := g.value(s, part)
			if braced || !g.spend(len(value)) {
				value = Unknown
			}
			if isList(part) || splits && !Known(value) {
				parts[i] = e.variable(anyWords)
			} else {
				parts[i] = e.variable(value)
			}
		}
	}
	return parts
}

func isList(part syntax.WordPart) bool {
	p, ok := part.(*syntax.ParamExp)
	return ok && (p.Index != nil || p.Param != nil && p.Param.Value == "@")
}

// text expands a word that is neither split nor globbed.
func (g *grader) text(s state, word *syntax.Word) string {
	if word == nil {
		return ""
	}
	prepared, config := g.prepare(s, word, false)
	// Fields removes backslashes, which Literal does not; quotes keep it from splitting.
	for i, part := range prepared.Parts {
		if lit, ok := part.(*syntax.Lit); ok && strings.Contains(lit.Value, "{") {
			return Unknown
		} else if _, ok := part.(*syntax.ParamExp); ok {
			prepared.Parts[i] = &syntax.DblQuoted{Parts: []syntax.WordPart{part}}
		}
	}
	fields, err := expand.Fields(config, prepared)
	if err != nil || len(fields) > 1 {
		return Unknown
	}
	return strings.Join(fields, "")
}

// document expands the body of a here-document.
func (g *grader) document(s state, r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if text := r.Hdoc.Lit(); isQuoted(r) && text != "" {
		return text
	}
	prepared, config := g.prepare(s, r.Hdoc, false)
	text, err := expand.Document(config, prepared)
	if err != nil {
		return Unknown
	}
	return text
}

// fields expands words into a program's arguments.
func (g *grader) fields(s state, words ...*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		prepared, config := g.prepare(s, word, true)
		expanded := g.expand(config, prepared)
		if slices.ContainsFunc(expanded, isGlob) {
			expanded = g.glob(s, config, prepared, expanded)
		}
		for _, field := range expanded {
			if strings.Contains(field, anyWords) { // a quoted list, such as "$@"
				fields = append(fields, Unknown)
			}
			fields = append(fields, strings.ReplaceAll(field, anyWords, Unknown))
		}
	}
	return fields
}

func isGlob(field string) bool { return Known(field) && strings.ContainsAny(field, "*?[") }

func (g *grader) expand(config *expand.Config, word *syntax.Word) []string {
	var fields []string
	for field, err := range expand.FieldsSeq(config, word) {
		if err != nil || !g.spend(len(field)) {
			return []string{Unknown, Unknown}
		}
		fields = append(fields, field)
	}
	return fields
}

// glob matches a word against the files as they are now. Listing a folder outside the worktree is a part of its own.
func (g *grader) glob(s state, config *expand.Config, word *syntax.Word, patterns []string) []string {
	listing, listed := Part{Words: patterns, ReadOnly: true, Redirect: true}, false
	config.ReadDir2 = func(dir string) ([]fs.DirEntry, error) {
		if listed = true; !Known(dir) || !g.spend(0) {
			return nil, errUnbounded
		}
		if !realpath.Within(dir, g.Root) {
			listing.Files = append(listing.Files, File{dir, Reads})
		}
		entries, err := os.ReadDir(dir)
		g.work += len(entries)
		return entries, err
	}
	matches := g.expand(config, word)
	if len(listing.Files) > 0 {
		g.parts = append(g.parts, listing)
	}
	for _, pattern := range patterns {
		// The matcher drops ".." by its text, where the shell follows links.
		if listed && (parentGlob().MatchString(pattern) || !Known(s.path(pattern)) || !sameByText(s.path(pattern))) {
			return []string{Unknown, Unknown}
		}
		g.dashable = g.dashable || listed && strings.IndexAny(pattern, "*?[-") == 0
	}
	return matches
}

// sameByText reports whether cleaning a path leaves it leading to the same place.
func sameByText(path string) bool {
	return !strings.Contains(path, "..") || realpath.Resolve(path) == realpath.Resolve(filepath.Clean(path))
}
