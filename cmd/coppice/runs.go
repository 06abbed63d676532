package main

import (
	"context"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) runsCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List the runs, the latest first",
		Example: "  coppice runs -n 10\n  coppice runs --json | jq 'map(.cost_usd) | add'",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			runs, err := client.Runs(ctx, int(limit))
			if err != nil {
				return err
			}
			return show(a, runs, printRuns)
		}),
	}
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "list at most `N` runs")
	return cmd
}

func printRuns(w io.Writer, runs []orchestrator.Summary) {
	table := display.NewTable(w, "RUN", "STATUS", "STARTED", "TARGET", "COST", "TITLE")
	for _, run := range runs {
		table.Row(run.ID, string(run.Status), humanize.Time(run.Started), run.Target, display.Cost(run), run.Title)
	}
	table.Flush("There has been no run yet.")
}
