package display

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"coppice/orchestrator"
)

// shownContests keeps a summary short when each of many tasks has candidates.
const shownContests = 5

// candidates shows how those of each task fared.
func candidates(w io.Writer, tasks []orchestrator.Task) {
	shown := 0
	for _, task := range tasks {
		if len(task.Candidates) == 0 {
			continue
		}
		if shown++; shown > shownContests {
			fmt.Fprintln(w, "\nMore tasks had candidates; --json lists all.")
			return
		}
		fmt.Fprintln(w)
		table := NewTable(w, "  CANDIDATE", "BY", "PASSED", "GROUP", "SCORE", "FAILED")
		for _, c := range task.Candidates {
			name, by := "  "+c.ID, cmp.Or(strings.TrimSpace(c.Runner+" "+c.Model), c.Type)
			if c.Chosen {
				name = "* " + c.ID
			}
			if c.Out != "" {
				table.Row(name, by, "-", "-", "-", "("+c.Out+")")
				continue
			}
			passed := fmt.Sprintf("%d of %d", len(c.Passed), len(c.Passed)+len(c.Failed))
			table.Row(name, by, passed, strconv.Itoa(c.Group), strconv.Itoa(c.Score), ansi.Truncate(strings.Join(c.Failed, ", "), 60, "…"))
		}
		table.Flush("")
	}
}

// Recipes lists recipes with their inputs.
func Recipes(w io.Writer, recipes []orchestrator.Recipe) {
	for _, recipe := range recipes {
		fmt.Fprintf(w, "%s\n  %s\n", recipe.Name, recipe.Description)
		table := NewTable(w)
		for _, input := range recipe.Inputs {
			if !input.Required {
				input.Description += " (default: " + cmp.Or(input.Default, "none") + ")"
			}
			table.Row("  --input "+input.Name+"=…", input.Description)
		}
		table.Flush("")
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "Run one with `coppice run --recipe NAME`, or change it after `coppice recipes copy NAME`.")
}
