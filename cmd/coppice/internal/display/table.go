package display

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	gutter = 2
	// narrowestColumn is the least room in which wrapped text still reads well.
	narrowestColumn = 24
)

// Table aligns rows of text from anywhere. It cuts nothing: where a terminal is too
// narrow, the last column wraps, and with no room for that each row becomes a paragraph.
type Table struct {
	out    io.Writer
	header []string
	rows   [][]string
}

// NewTable returns a table whose header appears if it has rows.
func NewTable(w io.Writer, header ...string) *Table { return &Table{out: w, header: header} }

// Row adds a row.
func (t *Table) Row(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = line(cell)
	}
	for len(row) > 1 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	t.rows = append(t.rows, row)
}

// Flush writes the table, or ifEmpty in place of one with no rows.
func (t *Table) Flush(ifEmpty string) {
	if len(t.rows) == 0 {
		if ifEmpty != "" {
			fmt.Fprintln(t.out, ifEmpty)
		}
		return
	}
	terminal, _ := t.out.(screen)
	fmt.Fprint(t.out, t.layOut(terminal.width))
}

// layOut takes a width of zero for no limit.
func (t *Table) layOut(width int) string {
	rows := t.rows
	if t.header != nil {
		rows = slices.Concat([][]string{t.header}, rows)
	}
	starts := columnStarts(rows)
	var text strings.Builder
	for _, row := range rows {
		last := len(row) - 1
		if width > 0 && starts[last]+min(ansi.StringWidth(row[last]), narrowestColumn) > width {
			return t.paragraphs(width)
		}
		for i, cell := range row[:last] {
			text.WriteString(cell + strings.Repeat(" ", starts[i+1]-starts[i]-ansi.StringWidth(cell)))
		}
		text.WriteString(wrap(row[last], starts[last], starts[last], width) + "\n")
	}
	return text.String()
}

// columnStarts counts cells of the terminal, of which a character may take two. A row's last text pushes nothing aside.
func columnStarts(rows [][]string) []int {
	starts := []int{0}
	for column := 0; ; column++ {
		widest := -1
		for _, row := range rows {
			if column < len(row)-1 {
				widest = max(widest, ansi.StringWidth(row[column]))
			}
		}
		if widest < 0 {
			return starts
		}
		starts = append(starts, starts[column]+widest+gutter)
	}
}

func (t *Table) paragraphs(width int) string {
	var paragraphs []string
	labelWidth := 0
	for _, label := range t.header {
		labelWidth = max(labelWidth, len(label)+gutter)
	}
	for _, row := range t.rows {
		if t.header == nil {
			cells := slices.DeleteFunc(slices.Clone(row), func(cell string) bool { return cell == "" })
			paragraphs = append(paragraphs, wrap(strings.Join(cells, "  "), 0, 2*gutter, width))
			continue
		}
		var fields strings.Builder
		for i, cell := range row[:min(len(row), len(t.header))] {
			if cell != "" {
				fmt.Fprintf(&fields, "%-*s%s\n", labelWidth, strings.TrimSpace(t.header[i]), wrap(cell, labelWidth, labelWidth, width))
			}
		}
		paragraphs = append(paragraphs, fields.String())
	}
	return strings.TrimSuffix(strings.Join(paragraphs, "\n"), "\n") + "\n"
}

// wrap breaks text that starts in the column at. Unlike ansi.Wordwrap it does so only
// at spaces, so that a branch's name with a hyphen can still be copied.
func wrap(text string, at, indent, width int) string {
	if width == 0 {
		return text
	}
	var wrapped strings.Builder
	var spaces string
	for word := range strings.SplitSeq(text, " ") {
		if word == "" {
			spaces += " "
			continue
		}
		if wrapped.Len() > 0 && at+len(spaces)+ansi.StringWidth(word) > width {
			wrapped.WriteString("\n")
			at, spaces = 0, strings.Repeat(" ", indent)
		}
		wrapped.WriteString(spaces + word)
		at, spaces = at+len(spaces)+ansi.StringWidth(word), " "
	}
	return wrapped.String()
}
