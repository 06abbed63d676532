package chat

import (
	"strings"

	"coppice/internal/lazy"
)

const nextLine = "\n| "

var (
	lineBreaks = strings.NewReplacer("\r\n", nextLine, "\n", nextLine, "\r", nextLine, "\v", nextLine, "\f", nextLine,
		"\x1c", nextLine, "\x1d", nextLine, "\x1e", nextLine, "\u0085", nextLine, "\u2028", nextLine, "\u2029", nextLine)
	// harnessTag opens the tags in which agents' programs, and models' templates, speak for themselves.
	harnessTag = lazy.Regexp(`(?i)<(\||\s*/?\s*(system|human|assistant|user|function|tool_|task-notification|[a-z-]*-message))`)
)

// Quote begins every line with "| ", and defuses tags.
func Quote(text string) string {
	text = harnessTag().ReplaceAllString(strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\uFFFD"), "&lt;$1")
	return "| " + lineBreaks.Replace(text)
}
