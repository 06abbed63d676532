package grade

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"coppice/internal/lazy"
)

// builtin follows a command that the shell carries out itself, if words name one.
func (g *grader) builtin(s state, words []string) (outcome, bool) {
	args := words[1:]
	switch words[0] {
	case "cd", "pushd", "popd":
		return g.changeDir(s, words), true
	case "export", "unset", "declare", "typeset", "local", "readonly":
		s = g.declare(s, words)
	case "command", "builtin":
		parsed := grammar{ordered: true}.parse(args)
		g.parts = append(g.parts, Part{Words: words, ReadOnly: true})
		if !parsed.has("-v -V") {
			return g.run(s, parsed.operands), true
		}
	case "eval":
		g.parts = append(g.parts, Part{Words: words, ReadOnly: len(s.lead) == 0, Opaque: len(s.lead) > 0})
		if len(args) > 0 && args[0] == "--" {
			args = args[1:]
		}
		return g.script(s, strings.Join(args, " "), syntax.LangBash), true
	case "source", ".":
		g.scriptFile(s, words, args)
		g.lost = true
	case "trap", "alias":
		g.deferred(s, words)
	case "read":
		s = g.read(s, words)
	case "break", "continue":
		g.jumps = append(g.jumps, s)
	case "set", "printf", "test", "[", "wait":
		harmless := harmlessBuiltin(words[0], args)
		g.add(s, Part{Words: words, ReadOnly: harmless, Opaque: !harmless})
		g.lost = g.lost || !harmless
	case "hash", "enable", "mapfile", "readarray", "compgen", "complete", "fc", "bind":
		g.unresolved(words...) // each can run a command, or put one behind another's name
	case "shopt", "getopts", "let":
		g.doubt(words...)
		g.lost = true
	default:
		return outcome{}, false
	}
	return always(s), true
}

var (
	plainSet = lazy.Regexp(`^(?:[-+][euxvE]*(?:o (?:pipefail|errexit|nounset|xtrace))? )+$`)
	// assigningFormat is printf's %n.
	assigningFormat = lazy.Regexp(`%[^%a-zA-Z]*[hjlLtz]*n`)
)

// harmlessBuiltin tells the uses of a builtin that set no variable or option, and evaluate no subscript.
func harmlessBuiltin(name string, args []string) bool {
	switch name {
	case "set":
		return plainSet().MatchString(strings.Join(args, " ") + " ")
	case "wait":
		return len(args) == 0
	case "printf":
		if len(args) > 0 && args[0] == "--" {
			args = args[1:]
		}
		return len(args) == 0 || Known(args[0]) && !strings.HasPrefix(args[0], "-v") && !assigningFormat().MatchString(args[0])
	}
	for i := 1; i < len(args); i++ {
		if (args[i-1] == "-v" || !Known(args[i-1])) && strings.ContainsAny(args[i], "["+Unknown) {
			return false
		}
	}
	return true
}

func (g *grader) changeDir(s state, words []string) outcome {
	target, moved := Unknown, s
	if args := words[1:]; words[0] == "cd" && len(args) == 0 {
		target = s.home()
	} else if words[0] != "popd" && len(args) == 1 && strings.IndexAny(args[0], "-+") != 0 {
		target = args[0]
	}
	target = s.path(target)
	g.add(s, Part{Words: words, ReadOnly: true, Files: []File{{target, Reads}}})
	if moved.dir = Unknown; Known(target) && sameByText(target) {
		moved.dir = filepath.Clean(target)
	}
	// Nothing has been written, so a folder that can be entered now can be entered then.
	if _, err := os.Stat(target + "/."); err == nil && g.parts.ReadOnly() {
		return always(moved)
	}
	return outcome{moved, s}
}

// deferred follows the code that a trap or an alias holds for later.
func (g *grader) deferred(s state, words []string) {
	g.doubt(words...)
	g.lost = true
	for _, arg := range (grammar{ordered: true}).parse(words[1:]).operands {
		if words[0] == "trap" {
			g.script(s, arg, syntax.LangBash)
			return
		}
		if _, code, ok := strings.Cut(arg, "="); ok {
			g.script(s, code+` "$@"`, syntax.LangBash)
		}
	}
}

func (g *grader) read(s state, words []string) state {
	parsed := grammar{valued: "-a -d -i -n -N -p -t -u", ordered: true}.parse(words[1:])
	g.add(s, Part{Words: words, ReadOnly: allKnown(words)})
	for _, name := range slices.Concat(parsed.operands, parsed.values("-a")) {
		s = g.assign(s, name, Unknown)
	}
	return s
}
