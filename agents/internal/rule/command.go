package rule

import (
	"slices"
	"strings"

	"coppice/agents/internal/grade"
)

// IsExactly reports whether the rule spells out this whole command, with no wildcard.
func (r Rule) IsExactly(command string) bool {
	return !r.Bare() && r.specifier == escape(strings.TrimSpace(command))
}

// MatchesCommand reports whether the rule matches a command whatever its unknown parts prove to be.
func (r Rule) MatchesCommand(command string) bool {
	return r.Bare() || r.matchesWords(commandPattern(command, unknown))
}

// MightMatchCommand reports whether the unknown parts of a command could make it match.
func (r Rule) MightMatchCommand(command string) bool {
	// An unknown word may also be no word.
	command = strings.ReplaceAll(command, " "+grade.Unknown+" ", grade.Unknown)
	if before, ok := strings.CutSuffix(command, " "+grade.Unknown); ok && r.MatchesCommand(before) {
		return true
	}
	return r.Bare() || r.matchesWords(commandPattern(command, anything))
}

func commandPattern(command string, hole rune) pattern {
	p := literal(command)
	for i, c := range p {
		if string(c) == grade.Unknown {
			p[i] = hole
		}
	}
	return p
}

// matchesWords pays no heed to quotes. A last " *" or ":*" also matches no more words.
func (r Rule) matchesWords(text pattern) bool {
	isQuote := func(c rune) bool { return c == '"' || c == '\'' }
	text = slices.DeleteFunc(text, isQuote)
	fits := func(specifier string) bool { return match(slices.DeleteFunc(compile(specifier), isQuote), text) }
	for _, end := range []string{" *", ":*"} {
		if prefix, ok := strings.CutSuffix(r.specifier, end); ok {
			return fits(prefix) || fits(prefix+" *") || r.tool == "Skill" && fits(r.specifier)
		}
	}
	return fits(r.specifier)
}
