package record

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Subject makes a commit's subject, or a run's title, from the start of any text.
func Subject(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return ansi.Truncate(strings.Join(strings.Fields(strings.ToValidUTF8(line, "?")), " "), 72, "…")
}

var notInName = regexp.MustCompile(`[^\pL\pN_]+`)

// Slug makes an agent's name, easy to type, from a model's text.
func Slug(text string) string {
	name := fmt.Sprintf("%.40s", strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-"))
	return cmp.Or(strings.TrimRight(name, "-"), "agent")
}
