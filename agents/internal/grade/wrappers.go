package grade

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapper is a program that runs the command in its arguments.
type wrapper struct {
	// flags take no value and valued options do. With any other option, where the command starts is not known.
	flags, valued string
	// own counts the operands before the command.
	own int
	// leads says that the command does more than it would alone, so an allow rule must name the wrapper.
	leads bool
	// opaque wrappers let the command outlive the call, or write files of their own.
	opaque bool
}

var wrappers = map[string]wrapper{
	"env":     {flags: "-i -0 --ignore-environment --null", valued: "-u --unset -C --chdir"},
	"exec":    {},
	"nice":    {flags: "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", valued: "-n --adjustment"},
	"nohup":   {},
	"stdbuf":  {valued: "-i -o -e --input --output --error"},
	"time":    {flags: "-p -v -l --portability --verbose", valued: "-f --format"},
	"timeout": {flags: "-v --verbose --foreground --preserve-status", valued: "-k -s --kill-after --signal", own: 1},
	"xargs": {
		flags:  "-0 -r -t -x -i --null --no-run-if-empty --verbose --replace",
		valued: "-I -n -L -P -d -s -E -a --max-args --max-procs --delimiter --arg-file",
	},

	"busybox":    {leads: true},
	"caffeinate": {flags: "-d -i -m -s -u", valued: "-t -w", leads: true},
	"doas":       {flags: "-n", valued: "-u", leads: true},
	"sudo":       {flags: "-E -H -n -S -k -b -A --preserve-env --non-interactive", valued: "-u -g -p --user --group", leads: true},

	"chroot":  {own: 1, opaque: true},
	"chrt":    {flags: "-b -f -i -o -r", own: 1, opaque: true},
	"flock":   {flags: "-n -s -x -e -o --nonblock", valued: "-w -E --timeout", own: 1, opaque: true},
	"ionice":  {flags: "-t", valued: "-c -n", opaque: true},
	"setsid":  {flags: "-c -f -w --fork --wait", opaque: true},
	"strace":  {flags: "-f -c -t -T -y", valued: "-e -o -s", opaque: true},
	"taskset": {flags: "-c", own: 1, opaque: true},
	"watch":   {flags: "-d -t -g -e -c", valued: "-n --interval", opaque: true},
}

func (g *grader) wrapped(s state, words []string, w wrapper) {
	gr := grammar{valued: w.valued, ordered: true}
	if words[0] == "xargs" {
		gr.attached = "-i"
	}
	args := gr.parse(words[1:])
	inner := args.operands[min(w.own, len(args.operands)):]
	own := words[:len(words)-len(inner)]
	if !args.only(w.flags+" "+w.valued) || !allKnown(own) {
		g.unresolved(words...)
		return
	}
	part := Part{Words: words, ReadOnly: !w.opaque, Opaque: w.opaque}
	if w.leads || words[0] == "env" && args.has("-i -u --ignore-environment --unset") {
		s = s.led(own...)
	}
	switch words[0] {
	case "env", "sudo":
		for _, dir := range args.values("-C --chdir") {
			s.dir = s.path(dir)
		}
		for ; len(inner) > 0 && strings.Contains(inner[0], "="); inner = inner[1:] {
			s = s.exporting(inner[0])
		}
	case "xargs":
		part.Files, inner = s.files(Reads, args.values("-a --arg-file")...), fed(args, inner)
	}
	if len(inner) == 0 {
		part.ReadOnly = words[0] == "exec" // env lists the variables
	}
	g.parts = append(g.parts, part)
	switch {
	case words[0] == "watch":
		g.script(s.child(), strings.Join(inner, " "), syntax.LangBash)
	case words[0] == "flock" && len(inner) == 2 && among(inner[0], "-c --command"):
		g.script(s.child(), inner[1], syntax.LangBash)
	default:
		g.run(s, inner)
	}
}

// fed returns the command that xargs runs, with what it reads left unknown.
func fed(args arguments, command []string) []string {
	if len(command) == 0 {
		command = []string{"echo"}
	}
	for _, o := range args.options {
		if o.is("-I -i --replace") {
			command = replaced(command, cmp.Or(o.value, "{}"))
		}
	}
	if args.has("-I -i --replace") && !args.has("-n -L --max-args") {
		return command
	}
	return slices.Concat(command, []string{Unknown, Unknown})
}

func replaced(words []string, placeholder string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, placeholder, Unknown)
	}
	return words
}

// shell follows a new shell, with its code in an argument, a here-document or a file.
func (g *grader) shell(s state, words []string) {
	args := grammar{valued: "-o -O --rcfile --init-file", ordered: words[0] != "su"}.parse(words[1:])
	code := s.input
	switch {
	case len(args.operands) > 0 && (strings.HasPrefix(args.operands[0], "+") || !Known(args.operands[0]) && len(args.operands) > 1):
		g.unresolved(words...) // it is, or may be, another option
		return
	case args.has("-c --command") && len(args.operands) > 0:
		if code = args.operands[0]; words[0] == "su" {
			code = args.operands[len(args.operands)-1]
		}
	case args.has("--version --help"), len(args.operands) > 0 && !args.has("-s"):
		g.scriptFile(s, words, args.operands)
		return
	}
	// Other options read start-up files or change the grammar, and so do other shells.
	plain := among(words[0], "sh bash dash") && len(s.lead) == 0 && args.only("-c -e -u -x -s -o --norc --noprofile") &&
		!slices.ContainsFunc(args.values("-o"), func(name string) bool { return !among(name, "pipefail errexit nounset xtrace") })
	g.parts = append(g.parts, Part{Words: words, ReadOnly: plain, Opaque: !plain})
	if !args.has("-c") && strings.Contains(strings.TrimSpace(code), "\n") {
		g.doubt(words...) // a command may read on in the shell's input, which then resumes in mid-line
	}
	g.script(s.child(), code, syntax.LangBash)
	if among(words[0], "sh dash ash") { // sh is bash on some systems, and the two read some text differently
		g.script(s.child(), code, syntax.LangPOSIX)
	}
}

// scriptFile records a shell that reads its code from the first of args.
func (g *grader) scriptFile(s state, words, args []string) {
	if len(args) > 0 && (args[0] == "-" || isInput(args[0])) {
		g.unresolved(words...)
		return
	}
	part := Part{Words: words}
	if len(args) > 0 {
		part.Spellings, part.Files = []string{strings.Join(args, " ")}, s.files(Reads, args[0])
	}
	g.add(s, part)
}
