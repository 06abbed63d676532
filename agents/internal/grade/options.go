package grade

import (
	"slices"
	"strings"
)

// grammar is how a program reads its arguments. Lists of options are parted by spaces, as in "-o --output".
type grammar struct {
	// valued options take a value, which may be the next word.
	valued string
	// attached short options take the rest of their word, if any.
	attached string
	// ordered says that options end at the first operand.
	ordered bool
}

type option struct{ name, value string }

type arguments struct {
	options  []option
	operands []string
}

// parse reads arguments as getopt does.
func (gr grammar) parse(args []string) arguments {
	var parsed arguments
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			parsed.operands = append(parsed.operands, args[i+1:]...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			if gr.ordered {
				parsed.operands = args[i:]
				break
			}
			parsed.operands = append(parsed.operands, arg)
			continue
		}
		options, wantsValue := gr.split(arg)
		if wantsValue && i+1 < len(args) {
			i++
			options[len(options)-1].value = args[i]
		}
		parsed.options = append(parsed.options, options...)
	}
	return parsed
}

// split returns the options in one word, and whether the next word is the value of the last.
func (gr grammar) split(arg string) (options []option, wantsValue bool) {
	if strings.HasPrefix(arg, "--") {
		name, value, hasValue := strings.Cut(arg, "=")
		return []option{{name, value}}, !hasValue && among(name, gr.valued)
	}
	for i := 1; i < len(arg); i++ {
		name := "-" + arg[i:i+1]
		if valued := among(name, gr.valued); valued || among(name, gr.attached) {
			return append(options, option{name, arg[i+1:]}), valued && i+1 == len(arg)
		}
		options = append(options, option{name: name})
	}
	return options, false
}

// is reports whether the option is in a list. A long one may be cut short.
func (o option) is(list string) bool {
	for name := range strings.FieldsSeq(list) {
		if name == o.name || len(o.name) > len("--") && strings.HasPrefix(name, o.name) {
			return true
		}
	}
	return false
}

func (a arguments) has(list string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return o.is(list) })
}

// only reports whether each option is in a list, spelled in full.
func (a arguments) only(list string) bool {
	return !slices.ContainsFunc(a.options, func(o option) bool { return !among(o.name, list) })
}

func (a arguments) values(list string) []string {
	var values []string
	for _, o := range a.options {
		if o.is(list) && o.value != "" {
			values = append(values, o.value)
		}
	}
	return values
}

// mentions reports whether any word could be read as one of the options, wherever it stands.
func (gr grammar) mentions(args []string, list string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return gr.parse([]string{arg}).has(list) })
}
