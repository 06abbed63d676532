package grade

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"coppice/internal/lazy"
)

// plainSed matches the scripts that only edit the stream: no r, w or e, as a command or a flag.
var plainSed = sync.OnceValue(func() *regexp.Regexp {
	// A bracket may hold neither the delimiter nor a backslash, since seds differ on where such a one ends.
	expression := func(d string) string {
		member := `(?:[^\n\\\[\]^` + d + `]|\[:[a-z]+:\])`
		return `(?:[^\n\\\[` + d + `]|\\.|\[\^?` + member + `(?:` + member + `|\^)*\])*`
	}
	commands := []string{`[pdnNgGhHxlDPz=]`, `[qQ] *\d*`}
	for _, d := range []string{"/", `\|`, "#", ",", "@", ":"} {
		commands = append(commands, `[sy]`+d+expression(d)+d+`(?:[^\n\\`+d+`]|\\.)*`+d+`[gpiImM\d]*`)
	}
	address := `(?:\d+(?:~\d+)?|\+\d+|\$|/` + expression("/") + `/I?)`
	selection := `(?:` + address + `(?: *, *` + address + `)?)? *!? *`
	command := `(?:\{|(?:` + strings.Join(commands, "|") + `) *(?:[;}\n]|$)|[aic].*(?:\n|$))`
	return regexp.MustCompile(`^(?:[\s;}]|` + selection + command + `)*$`)
})

func sed(s state, words []string) Part {
	args := grammar{valued: "-e -f --expression --file", attached: "-i"}.parse(words[1:])
	scripts, names := args.values("-e --expression"), args.operands
	inPlace := args.has("-i -I --in-place")
	if inPlace && len(names) > 0 && names[0] == "" { // the suffix, on macOS
		names = names[1:]
	}
	if !args.has("-e -f --expression --file") && len(names) > 0 {
		scripts, names = names[:1], names[1:]
	}
	plain := args.only("-n -E -r -s -u -z -e -i --quiet --silent --regexp-extended --null-data --expression --in-place") &&
		!slices.ContainsFunc(scripts, func(script string) bool { return !plainSed().MatchString(script) })
	// Where options end at the first operand, that operand is the script.
	if first := (grammar{valued: "-e --expression", ordered: true}).parse(words[1:]); args.has("-e --expression") && !first.has("-e --expression") && !inPlace {
		plain = false
	}
	part := Part{Words: words, ReadOnly: plain && !inPlace, Opaque: !plain, Files: s.files(Reads, names...)}
	if inPlace {
		part.Files = append(part.Files, s.files(Writes, names...)...)
	}
	return part
}

// activeAwk matches what could run a command, write, or open a file that is no operand.
var activeAwk = lazy.Regexp(`(?s)system|getline|extension|ARGV|SYMTAB|ENVIRON|[@|]|\\\n|print.*>`)

func awk(s state, words []string) Part {
	args := grammar{valued: "-F -v", ordered: true}.parse(words[1:])
	if len(args.operands) == 0 {
		return Part{Words: words}
	}
	program, names := args.operands[0], args.operands[1:]
	plain := args.only("-F -v") && !activeAwk().MatchString(strings.ReplaceAll(program, "||", " ")) &&
		!slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "/inet") }) // gawk's sockets
	return Part{Words: words, ReadOnly: plain, Opaque: !plain, Files: s.files(Reads, names...)}
}

// find follows find, and the commands that it runs on what it finds.
func (g *grader) find(s state, words []string) {
	args := words[1:]
	for len(args) > 0 && among(args[0], "-H -L -P -E -x -s --") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || arg == "(" || arg == "!" })
	if end < 0 {
		end = len(args)
	}
	roots := args[:end]
	if len(roots) == 0 {
		roots = []string{"."}
	}
	unsafe := slices.ContainsFunc(args, func(arg string) bool {
		return among(arg, "-delete -fprint -fprint0 -fprintf -fls -files0-from -f -D -d -X") || strings.HasPrefix(arg, "-O")
	})
	g.guarded(s, Part{Words: words, ReadOnly: !unsafe, Opaque: unsafe, Files: s.files(ListsTree, roots...)})
	for i, arg := range args {
		if !among(arg, "-exec -execdir -ok -okdir") || !g.spend(len(args)) {
			continue
		}
		at := s
		if strings.HasSuffix(arg, "dir") {
			at.dir = Unknown
		}
		g.run(at, executed(args[i+1:]))
	}
}

// executed returns the command that follows -exec.
func executed(args []string) []string {
	for i, arg := range args {
		if arg == ";" {
			return replaced(args[:i], "{}")
		}
		if arg == "+" && i > 0 && args[i-1] == "{}" {
			return append(replaced(args[:i], "{}"), Unknown)
		}
	}
	return replaced(args, "{}")
}
