package display

import (
	"encoding/json"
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
	detail := func(name, text string) {
		if text != "" {
			fmt.Fprintf(w, "\n%s:\n  %s\n", name, strings.ReplaceAll(Text(text), "\n", "\n  "))
		}
	}
	detail("created by", task.Creator)
	detail("needs", strings.Join(task.Needs, ", "))
	detail("blocks", strings.Join(task.Blocks, ", "))
	detail("description", task.Description)
	detail("while under way", task.ActiveForm)
	if len(task.Metadata) > 0 {
		metadata, _ := json.Marshal(task.Metadata) // its values were decoded from JSON
		detail("metadata", string(metadata))
	}
	detail("type", task.Type)
	detail("model", task.Model)
	detail("command", task.Command)
	detail("check", task.Check)
	detail("result", task.Result)
}
