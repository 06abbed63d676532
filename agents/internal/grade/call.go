package grade

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"coppice/agents/internal/realpath"
)

// call follows a simple command: assignments, then a program and its arguments.
func (g *grader) call(s state, c *syntax.CallExpr) outcome {
	defer func(outer bool) { g.dashable = outer }(g.dashable)
	g.dashable = false
	words, lead := g.fields(s, c.Args...), s.lead
	for _, a := range c.Assigns {
		name, value := g.assignment(s, a)
		if len(words) == 0 {
			s = g.assign(s, name, value)
			continue
		}
		if s = s.with(name, Unknown); name != "IFS" || words[0] != "read" {
			s = s.exporting(name + "=" + value)
		}
	}
	result := g.run(s, words)
	result.ok.lead, result.failed.lead = lead, lead
	return result
}

// exporting is the state for a program that is given NAME=value.
func (s state) exporting(assignment string) state {
	name, _, _ := strings.Cut(assignment, "=")
	if Inert(name) || among(assignment, "GIT_PAGER=cat PAGER=cat GIT_PAGER= PAGER=") {
		return s
	}
	return s.led(assignment)
}

// run follows a program or a builtin.
func (g *grader) run(s state, words []string) outcome {
	if len(words) == 0 {
		return always(s)
	}
	g.depth++
	defer func() { g.depth-- }()
	dir, name := path.Split(words[0])
	switch {
	case g.depth > maxDepth || !Known(name):
		g.unresolved(words...)
		s.dir = Unknown
	case slices.Contains(g.functions, words[0]):
		g.foreign(s, words, name)
		s.dir, g.lost = Unknown, true
	case dir == "/bin/" || dir == "/usr/bin/":
		g.parts = append(g.parts, Part{Words: words, ReadOnly: true})
		g.program(s, slices.Concat([]string{realpath.Fold(name)}, words[1:]))
	case dir != "" || name != realpath.Fold(name):
		g.foreign(s, words, realpath.Fold(name))
	default:
		if result, ok := g.builtin(s, words); ok {
			return result
		}
		g.program(s, words)
	}
	return always(s)
}

// foreign records a script, or another program that may or may not be the one whose name it has.
// What that one would do holds against it, and nothing for it.
func (g *grader) foreign(s state, words []string, name string) {
	usual := grader{Shell: g.Shell, depth: g.depth, work: g.work}
	usual.program(s, slices.Concat([]string{name}, words[1:]))
	g.work = usual.work
	part := Part{Words: words}
	for _, p := range usual.parts {
		part.Spellings = slices.Concat(part.Spellings, []string{p.Text(), p.Typed}, p.Spellings)
		part.Files = append(part.Files, p.Files...)
		part.Opaque, part.Critical = part.Opaque || p.Opaque, part.Critical || p.Critical
	}
	g.add(s, part)
}

// program follows what runs in a process of its own, and so cannot change the shell.
func (g *grader) program(s state, words []string) {
	name := words[0]
	if w, ok := wrappers[name]; ok {
		g.wrapped(s, words, w)
		return
	}
	switch {
	case name == "git":
		g.git(s, words)
	case strings.HasPrefix(name, "git-") && among(name[len("git-"):], gitCommands):
		g.add(s, Part{Words: words, Spellings: []string{"git " + strings.Join(words, " ")[len("git-"):]}})
	case name == "find":
		g.find(s, words)
	case among(name, "sh bash dash ash zsh ksh mksh fish csh tcsh su"):
		g.shell(s, words)
	case among(name, "sed gsed"):
		g.guarded(s, sed(s, words))
	case among(name, "awk gawk mawk nawk"):
		g.guarded(s, awk(s, words))
	default:
		if r, ok := readers[name]; !ok {
			g.add(s, g.writer(s, words))
		} else if r.unsafe == "" && r.operands == 0 {
			g.add(s, r.part(s, words))
		} else {
			g.guarded(s, r.part(s, words))
		}
	}
}

// guarded records a program that has options which write or execute, so that each of its words must be certain.
func (g *grader) guarded(s state, p Part) {
	if !allKnown(p.Words) {
		p.ReadOnly = false
	}
	if g.dashable && p.ReadOnly {
		g.fragile = append(g.fragile, len(g.parts))
	}
	g.add(s, p)
}
