package grade

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxCommand is the length in bytes beyond which a command is not parsed.
	maxCommand = 256 << 10
	// maxDepth bounds wrappers, aliases and scripts within each other.
	maxDepth = 16
	// maxWork bounds what loops, braces and globs expand to: bytes of text, and stepWork for each word or statement.
	maxWork  = 2 << 20
	stepWork = 64
	// aliasWork is the cost of asking git, which starts a process.
	aliasWork = maxWork / 256
)

// grader follows one command.
type grader struct {
	Shell
	parts       Parts
	depth, work int

	functions []string
	// jumps are the states from which the shell may skip ahead: by break, continue or an expansion that fails.
	jumps []state
	// lost says that something ran in the shell itself that may have set any variable.
	lost bool
	// reconfigured says that git's aliases may no longer be those that Shell.Alias knows.
	reconfigured bool
	// dashable says that a glob in the present call could match a name that reads as an option.
	dashable bool
	// fragile indexes the parts for which such a name would matter.
	fragile []int
}

// Grade returns the parts of a command, as bash would run it with no aliases or functions.
func (sh Shell) Grade(command string) Parts {
	g := &grader{Shell: sh}
	start := state{dir: cmp.Or(sh.Dir, Unknown), vars: map[string]string{"HOME": cmp.Or(sh.Home, Unknown)}}
	g.script(start, command, syntax.LangBash)
	if sh.POSIX {
		g.script(start, command, syntax.LangPOSIX)
	}
	if g.work > maxWork {
		g.unresolved(command)
	}
	if !g.parts.ReadOnly() { // it may make the files that a glob then matches
		for _, i := range g.fragile {
			g.parts[i].ReadOnly, g.parts[i].Opaque = false, true
		}
	}
	return g.parts
}

// script follows shell code in the shell that s describes.
func (g *grader) script(s state, text string, dialect syntax.LangVariant) outcome {
	if len(text) > maxCommand || !g.spend(len(text)) {
		g.unresolved(text)
		return always(s)
	}
	file, err := syntax.NewParser(syntax.Variant(dialect), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil || !Known(text) || misread(text, file) {
		g.unresolved(text)
	}
	result, mark := always(s), len(g.jumps)
	if file == nil {
		return result
	}
	for i, stmt := range file.Stmts {
		if s = result.either(); i > 0 && stmt.Pos().Line() > file.Stmts[i-1].End().Line() {
			s, mark = s.join(g.jumps[mark:]...), len(g.jumps) // a failed expansion drops the rest of its line
		}
		result = g.statement(s, stmt)
	}
	return outcome{result.ok.join(g.jumps[mark:]...), result.failed.join(g.jumps[mark:]...)}
}

// spend counts work, and reports whether more may be done.
func (g *grader) spend(bytes int) bool {
	g.work += stepWork + bytes
	return g.work <= maxWork
}

// add records a program, as run under the variables and wrappers that lead it.
func (g *grader) add(s state, p Part) {
	if len(s.lead) > 0 {
		p.Spellings = append(p.Spellings, p.Text())
		if p.Typed != "" {
			p.Spellings, p.Typed = append(p.Spellings, p.Typed), ""
		}
		p.Words, p.ReadOnly = slices.Concat(s.lead, p.Words), false
	}
	g.parts = append(g.parts, p)
}

// doubt records something whose effect is not followed.
func (g *grader) doubt(words ...string) {
	g.parts = append(g.parts, Part{Words: words, Opaque: true})
}

// unresolved records something that could run any command.
func (g *grader) unresolved(words ...string) {
	g.parts = append(g.parts, Part{Words: words, Spellings: []string{Unknown}, Opaque: true})
	g.lost = true
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&text, node) // a builder takes all
	return text.String()
}

func allKnown(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !Known(word) })
}

// among reports whether word is in a list that white space parts.
func among(word, list string) bool {
	for entry := range strings.FieldsSeq(list) {
		if entry == word {
			return true
		}
	}
	return false
}
