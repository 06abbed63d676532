package record

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Subject makes a commit's subject, or a run's title, from the start of any text.
func Subject(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return ansi.Truncate(strings.Join(strings.Fields(strings.ToValidUTF8(line, "?")), " "), 72, "…")
}
