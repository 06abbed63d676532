package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) queueCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "queue",
		Short: "List the changes in the merge queue",
		Args:  cobra.NoArgs,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			changes, err := client.Queue(ctx)
			if err != nil {
				return err
			}
			return show(a, changes, printQueue)
		}),
	}
}

func printQueue(w io.Writer, changes []orchestrator.QueuedChange) {
	table := display.NewTable(w, "RUN", "TASK", "TARGET", "STATE")
	for _, change := range changes {
		table.Row(change.Run, change.Task, change.Target, change.Activity)
	}
	table.Flush("The queue is empty.")
}
