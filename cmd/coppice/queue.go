package main

import (
	"io"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) queueCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "queue",
		Short:   "List the changes in the merge queue",
		Example: "  coppice queue",
		RunE:    showAll(a, (*orchestrator.Client).Queue, printQueue),
	}
}

func printQueue(w io.Writer, changes []orchestrator.QueuedChange) {
	table := display.NewTable(w, "RUN", "TASK", "TARGET", "STATE")
	for _, change := range changes {
		table.Row(change.Run, change.Task, change.Target, change.Activity)
	}
	table.Flush("The queue is empty.")
}
