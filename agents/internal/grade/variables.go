package grade

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const inertNames = `CI DEBUG TZ LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME
	TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE
	GOOS GOARCH CGO_ENABLED GO111MODULE GOMAXPROCS NODE_ENV RUST_BACKTRACE RUST_LOG
	PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS`

// Inert reports whether a variable cannot change which code a command runs, or which files it uses.
func Inert(name string) bool { return among(name, inertNames) }

// private reports whether setting a variable, without exporting it, can matter to nothing but the command's own words.
// By custom the shell's variables and exported ones are in upper case; proxies and package managers break it.
func private(name string) bool {
	lower := strings.ToLower(name)
	switch {
	case !syntax.ValidName(name) || name == "_" || strings.HasPrefix(name, "coppice_"): // the Bash tool's own
		return false
	case strings.HasSuffix(lower, "_proxy") || strings.Contains(lower, "_config_") || strings.HasPrefix(lower, "yarn_"):
		return false
	}
	return name == lower || len(name) == 1 || Inert(name) || among(name, "FILE FILES DIR SRC OUT NAME COUNT PATTERN")
}

func (g *grader) variable(s state, name string) string {
	value, ok := s.vars[name]
	switch {
	case name == "PWD" && !g.lost:
		return s.dir
	case ok && (!g.lost || name == "HOME"):
		return value
	}
	return Unknown
}

// assign follows the setting of a shell variable.
func (g *grader) assign(s state, name, value string) state {
	if !private(name) {
		g.doubt(name + "=" + value)
		g.lost = g.lost || among(name, "IFS PWD _") || !syntax.ValidName(name)
	}
	return s.with(name, value)
}

// assignment returns the name and value of NAME=value.
func (g *grader) assignment(s state, a *syntax.Assign) (name, value string) {
	if a.Index != nil || a.Array != nil {
		g.doubt(a.Name.Value + "=(" + Unknown + ")")
		g.within(s, a)
		return a.Name.Value, Unknown
	}
	if a.Append {
		value = g.variable(s, a.Name.Value)
	}
	return a.Name.Value, value + g.text(s, a.Value)
}

// declaration returns the words of export, local and their like, which the parser keeps apart from other calls.
func (g *grader) declaration(s state, c *syntax.DeclClause) []string {
	words := []string{c.Variant.Value}
	for _, a := range c.Args {
		switch {
		case a.Name == nil:
			words = append(words, g.fields(s, a.Value)...)
		case a.Naked && a.Index == nil:
			words = append(words, a.Name.Value)
		default:
			name, value := g.assignment(s, a)
			words = append(words, name+"="+value)
		}
	}
	return words
}

// declare follows export, unset and their like. Only those of inert variables are read-only.
func (g *grader) declare(s state, words []string) state {
	harmless := len(words) > 1 && among(words[0], "export unset")
	for _, word := range words[1:] {
		name, value, assigns := strings.Cut(word, "=")
		harmless = harmless && (Inert(name) || words[0] == "unset" && private(name))
		g.lost = g.lost || !syntax.ValidName(name) || among(name, "IFS PWD")
		if words[0] != "export" {
			s = s.with(name, Unknown)
		} else if assigns {
			s = s.with(name, value)
		}
	}
	g.add(s, Part{Words: words, ReadOnly: harmless, Opaque: !harmless})
	return s
}
