package chat

import (
	"strings"

	"coppice/internal/lazy"
)

var (
	lineBreak = lazy.Regexp(`\r\n|[\n\r\v\f\x{1c}-\x{1e}\x{85}\x{2028}\x{2029}]`)
	// harnessTag opens the tags in which agents' programs, and models' templates, speak for themselves.
	harnessTag = lazy.Regexp(`(?i)<(\||\s*/?\s*(system|human|assistant|user|function|tool_|task-notification|[a-z-]*-message))`)
)

// Quote begins every line with "| ", and defuses tags.
func Quote(text string) string {
	text = harnessTag().ReplaceAllString(strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\uFFFD"), "&lt;$1")
	return "| " + lineBreak().ReplaceAllString(text, "\n| ")
}
