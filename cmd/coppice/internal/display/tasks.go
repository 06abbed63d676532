package display

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"coppice/orchestrator"
)

const shownBlockersWidth = 40

// TaskList shows the shared list, a line for each task.
func TaskList(w io.Writer, tasks []orchestrator.ListedTask) {
	table := NewTable(w, "ID", "STATUS", "OWNER", "BLOCKED BY", "SUBJECT")
	for _, task := range tasks {
		subject := task.Subject
		if task.Note != "" {
			subject += " (" + task.Note + ")"
		}
		if task.Owner == task.ID {
			task.Owner = ""
		}
		table.Row(task.ID, string(task.Status), task.Owner, ansi.Truncate(strings.Join(task.BlockedBy, ", "), shownBlockersWidth, "…"), subject)
	}
	table.Flush("The task list is empty.")
}

// ListedTask shows one task in full.
func ListedTask(w io.Writer, task orchestrator.ListedTask) {
	TaskList(w, []orchestrator.ListedTask{task})
	for _, detail := range task.Details() {
		fmt.Fprintf(w, "\n%s:\n  %s\n", detail.Name, strings.ReplaceAll(Text(detail.Text), "\n", "\n  "))
	}
}
