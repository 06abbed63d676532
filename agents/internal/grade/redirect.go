package grade

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirect follows one redirect of a statement, and reports whether it can fail.
func (g *grader) redirect(s *state, r *syntax.Redirect) (fallible bool) {
	op, descriptor := r.Op.String(), ""
	if r.N != nil {
		descriptor = r.N.Value
	}
	// A file that is open for reading as output can be written through /dev/stdout, and {name}> sets a variable.
	if strings.HasPrefix(op, "<") && descriptor != "" && descriptor != "0" || strings.HasPrefix(descriptor, "{") {
		g.doubt(descriptor+op, source(r.Word))
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		s.input = g.document(*s, r)
		return false
	case syntax.WordHdoc:
		s.input = g.text(*s, r.Word)
		return false
	}
	target := Unknown
	if fields := g.fields(*s, r.Word); len(fields) == 1 {
		target = fields[0]
	}
	use := Writes
	if strings.HasPrefix(op, "<") {
		s.input = Unknown
	}
	if r.Op == syntax.RdrIn {
		use = Reads
	}
	_, toProcess := r.Word.Parts[0].(*syntax.ProcSubst)
	switch {
	case toProcess && target == pipePath, among(target, "/dev/null /dev/stdout /dev/stderr"), r.Op == syntax.DplOut && among(target, "1 2"):
		return false
	case r.Op == syntax.DplIn, r.Op == syntax.DplOut && (target == "-" || number().MatchString(strings.TrimSuffix(target, "-"))):
		g.doubt(descriptor+op, target)
		return true
	}
	// Bash opens a socket for these.
	remote := !Known(target) || strings.HasPrefix(target, "/dev/tcp/") || strings.HasPrefix(target, "/dev/udp/")
	g.parts = append(g.parts, Part{
		Words: []string{descriptor + op, target}, Redirect: true,
		ReadOnly: use == Reads && !remote, Opaque: remote, Files: []File{{s.path(target), use}},
	})
	return true
}
