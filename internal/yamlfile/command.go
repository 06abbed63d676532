package yamlfile

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxCommand bounds the parser's recursion. Linux passes no longer argument to a shell.
const maxCommand = 128 << 10

// Command is Text for a shell. It refuses a no-break space outside quotes: text that is
// copied from a page has them, and the shell would join the words on both sides.
func (v Value) Command() string {
	text := v.Text()
	if hasNoBreakSpace(text) && len(text) <= maxCommand && hasBareNoBreakSpace(text) {
		v.Errorf("the command has a no-break space (U+00A0); type a plain one, or put it in quotes if it is meant")
	}
	return text
}

// NonBlankCommand is a Command that holds more than white space.
func (v Value) NonBlankCommand() string {
	if v.NonBlank() == "" {
		return ""
	}
	return v.Command()
}

func hasNoBreakSpace(text string) bool { return strings.ContainsRune(text, '\u00a0') }

func hasBareNoBreakSpace(command string) (found bool) {
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return true // the likely cause, as after an "if"
	}
	hereDocuments := map[*syntax.Word]bool{}
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			hereDocuments[node.Hdoc] = true
		case *syntax.Word:
			return !hereDocuments[node]
		case *syntax.DblQuoted:
			return false
		case *syntax.Lit:
			found = found || hasNoBreakSpace(node.Value)
		}
		return true
	})
	return found
}
