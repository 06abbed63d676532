package worktree

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"coppice/internal/git"
)

var (
	// reservedLine matches our own trailers, and the scissors below which git reads none.
	reservedLine = regexp.MustCompile(`(?im)^[ \t]*(coppice-(run|task|change)[ \t]*:|. -+ >8 -+).*\n?`)
	trailerBlock = regexp.MustCompile(`\n[ \t]*\n([A-Za-z0-9-]+: .*(\n[ \t]+\S.*)*(\n|$))+$`)
)

// commitMessage returns the message with the queue's trailers after the author's own.
func (s Submission) commitMessage() string {
	message := strings.NewReplacer("\x00", "", "\r\n", "\n").Replace(strings.ToValidUTF8(s.Message, "\uFFFD"))
	message = cmp.Or(strings.TrimSpace(reservedLine.ReplaceAllString(message, "")), "Land "+trailerValue(s.Task))
	if !trailerBlock.MatchString(message) {
		message += "\n"
	}
	return message + "\nCoppice-Run: " + trailerValue(s.Run) + "\nCoppice-Task: " + trailerValue(s.Task) +
		"\n" + git.ChangeTrailer + trailerValue(s.ID) + "\n"
}

// trailerValue quotes text that would not come back from one line as it is.
func trailerValue(text string) string {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if text == "" || text[0] == '"' || text != strings.TrimSpace(text) || !utf8.ValidString(text) || strings.ContainsFunc(text, unprintable) {
		return strconv.Quote(text)
	}
	return text
}
