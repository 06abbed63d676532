package display

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator"
)

// Event prints an event on one line.
func Event(w io.Writer, e orchestrator.Event) {
	const maxNames = 5
	who := strings.Join(e.Tasks, ", ")
	switch {
	case e.Kind == "mail":
		who = e.From + " to " + e.To
	case e.Kind == "inbox":
		who = e.ID + " for " + who
	case len(e.Tasks) > maxNames:
		who = count(len(e.Tasks), "task")
	case who == "":
		who = e.ID
	}
	words := slices.DeleteFunc([]string{who, string(e.Status), firstLine(e.Text)}, func(word string) bool { return word == "" })
	fmt.Fprintf(w, "%s  %-6s  %-6s  %s\n", e.Time.Local().Format(time.DateTime), e.Run, e.Kind, line(strings.Join(words, "  ")))
}
