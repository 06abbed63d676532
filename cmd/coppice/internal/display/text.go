// Package display writes runs for people: live on a terminal, as plain lines in a pipe.
package display

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"coppice/orchestrator"
)

// Text makes what a command or a model wrote safe to show: no escape sequence,
// and no control character but newline and tab.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")))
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

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Table aligns rows of text from anywhere.
type Table struct {
	out     io.Writer
	aligned *tabwriter.Writer
	header  []string
	rows    int
}

// NewTable returns a table whose header appears with its first row.
func NewTable(w io.Writer, header ...string) *Table {
	return &Table{out: w, aligned: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), header: header}
}

// Row adds a row.
func (t *Table) Row(cells ...string) {
	if t.rows++; t.rows == 1 && t.header != nil {
		fmt.Fprintln(t.aligned, strings.Join(t.header, "\t"))
	}
	for i, cell := range cells {
		cells[i] = line(cell)
	}
	fmt.Fprintln(t.aligned, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

// Flush writes the table, or ifEmpty in place of one with no rows.
func (t *Table) Flush(ifEmpty string) {
	_ = t.aligned.Flush() // as for any other print
	if t.rows == 0 && ifEmpty != "" {
		fmt.Fprintln(t.out, ifEmpty)
	}
}
