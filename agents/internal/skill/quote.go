package skill

import (
	"fmt"
	"strings"

	"coppice/internal/proc"

	"mvdan.cc/sh/v3/syntax"
)

// spot is literal text in a word of a simple command.
type spot struct {
	start, end int
	quote      string // that surrounds it
	isProgram  bool
	isAssigned bool // a second word there would be the program
}

// fillCommand quotes each value for the place where it stands. It refuses a place where
// quotes would not keep an argument from being run, such as the program's name or a here-document.
func (e *expansion) fillCommand(command string) (string, error) {
	masked := placeholder().ReplaceAllStringFunc(command, func(spelled string) string {
		if _, ok := e.lookUp(spelled); ok {
			return strings.Repeat("%", len(spelled)) // literal to the shell, and offsets hold
		}
		return spelled
	})
	if masked == command {
		return command, nil
	}
	spots, err := findSpots(masked)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	done := 0
	for _, at := range placeholder().FindAllStringIndex(command, -1) {
		spelled := command[at[0]:at[1]]
		v, ok := e.lookUp(spelled)
		if !ok {
			continue
		}
		quoted, ok := v.quoteAt(spots, at[0], at[1])
		if !ok {
			return "", fmt.Errorf("%s can stand only in a command's arguments or a variable's value", spelled)
		}
		out.WriteString(command[done:at[0]] + quoted)
		done = at[1]
	}
	return out.String() + command[done:], nil
}

func (v value) quoteAt(spots []spot, start, end int) (string, bool) {
	for _, s := range spots {
		switch {
		case start < s.start || end > s.end || s.isProgram && v.isArgument:
		case s.quote != "" || s.isAssigned:
			return s.quote + proc.Quote(v.text) + s.quote, true
		default:
			words := make([]string, len(v.words))
			for i, word := range v.words {
				words[i] = proc.Quote(word)
			}
			return strings.Join(words, " "), true
		}
	}
	return "", false
}

func findSpots(command string) (spots []spot, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return !node.Backquotes // where a backquote ends the command even inside quotes
		case *syntax.Redirect:
			return node.Hdoc == nil
		case *syntax.CallExpr:
			for i, word := range node.Args {
				spots = append(spots, literals(word.Parts, spot{isProgram: i == 0})...)
			}
			for _, assign := range node.Assigns {
				if assign.Value != nil {
					spots = append(spots, literals(assign.Value.Parts, spot{isAssigned: true})...)
				}
			}
		}
		return true
	})
	return spots, nil
}

func literals(parts []syntax.WordPart, outer spot) (spots []spot) {
	for _, part := range parts {
		s := outer
		s.start, s.end = int(part.Pos().Offset()), int(part.End().Offset())
		switch part := part.(type) {
		case *syntax.Lit:
			spots = append(spots, s)
		case *syntax.SglQuoted:
			if s.quote = "'"; !part.Dollar {
				spots = append(spots, s)
			}
		case *syntax.DblQuoted:
			s.quote = `"`
			spots = append(spots, literals(part.Parts, s)...)
		}
	}
	return spots
}
