package grade

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const continuation = "\\\n"

// misread reports whether a script has text that the parser and bash are known to read differently.
func misread(text string, file *syntax.File) bool {
	// The parser skips these where the shell does not.
	if strings.ContainsAny(text, "\r\x00") {
		return true
	}
	differs, code := false, []byte(text)
	// blank takes a node in which a backslash is only text out of code.
	blank := func(node syntax.Node) { clear(written(code, node)) }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Comment: // the shell never continues one
			differs = differs || strings.HasSuffix(strings.TrimSuffix(n.Text, "\n"), `\`)
		case *syntax.CmdSubst: // bash finds the closing backquote and removes escapes before it minds quotes
			inner := written(text, n)
			differs = differs || n.Backquotes && (strings.ContainsAny(inner, "\\\n") || strings.Count(inner, "`") != 2)
		case *syntax.SglQuoted:
			blank(n)
		case *syntax.Redirect:
			if n.Hdoc != nil {
				differs = differs || endsElsewhere(written(text, n.Hdoc), n)
				if isQuoted(n) {
					blank(n.Hdoc)
				}
			}
		}
		return !differs
	})
	// The shell joins lines before it reads them, so one that is continued in mid-word can hide an operator.
	return differs || strings.Count(string(code), continuation) > strings.Count(string(code), " "+continuation)
}

// written returns the part of a script that a node was read from.
func written[Text string | []byte](script Text, node syntax.Node) Text {
	end := min(int(node.End().Offset()), len(script))
	return script[min(int(node.Pos().Offset()), end):end]
}

func isQuoted(heredoc *syntax.Redirect) bool {
	return heredoc.Word.Lit() == "" || strings.Contains(heredoc.Word.Lit(), `\`)
}

// endsElsewhere reports whether bash could end a here-document at another line than the last of body, its delimiter.
// It looks for the delimiter before it looks for substitutions, and inside $( ) takes one that a parenthesis follows.
func endsElsewhere(body string, heredoc *syntax.Redirect) bool {
	lines := strings.Split(body, "\n")
	delimiter, lines := strings.TrimLeft(lines[len(lines)-1], "\t"), lines[:len(lines)-1]
	if delimiter != strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(source(heredoc.Word)) {
		return true
	}
	if !isQuoted(heredoc) && len(lines) > 0 && strings.HasSuffix(lines[len(lines)-1], `\`) {
		return true
	}
	return slices.ContainsFunc(lines, func(line string) bool {
		rest, ok := strings.CutPrefix(strings.TrimLeft(line, "\t"), delimiter)
		return ok && (rest == "" || strings.Contains(rest, ")"))
	})
}
