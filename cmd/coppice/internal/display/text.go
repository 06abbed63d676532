// Package display writes runs for people: live on a terminal, as plain lines in a pipe.
package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"coppice/orchestrator"
)

// Text makes what a command or a model wrote safe to show: no escape sequence,
// and no control character but newline and tab.
func Text(text string) string {
	var stripped strings.Builder
	for line := range strings.Lines(strings.ToValidUTF8(text, "\uFFFD")) { // a sequence with no end would hide all that follows
		body := strings.TrimSuffix(line, "\n")
		stripped.WriteString(ansi.Strip(body) + line[len(body):])
	}
	return strings.Map(func(r rune) rune {
		if acts(r) {
			return -1
		}
		return r
	}, stripped.String())
}

// line is Text on one line.
func line(text string) string { return strings.NewReplacer("\n", " ", "\t", " ").Replace(Text(text)) }

func firstLine(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSuffix(line(first), ":")
}

// Cost shows what a run has spent, and says so when a price is missing.
func Cost(run orchestrator.Summary) string {
	if run.Usage.Unpriced {
		return fmt.Sprintf("$%.2f + unpriced", run.CostUSD)
	}
	return fmt.Sprintf("$%.2f", run.CostUSD)
}

func elapsed(from, to time.Time) string {
	if to.IsZero() {
		to = time.Now()
	}
	if d := to.Sub(from); d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return to.Sub(from).Round(time.Second).String()
}

// Few lists the first three names, and counts the rest.
func Few(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, " ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], " "), len(names)-shown)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
