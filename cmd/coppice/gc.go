package main

import (
	"context"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) gcCommand() *cobra.Command {
	var request orchestrator.GCRequest
	olderThan := duration{14 * day}
	cmd := &cobra.Command{
		Use:     "gc",
		Short:   "Free idle worktrees, pins of landed work, and old transcripts, artifacts and logs",
		Long:    "Work that has not landed stays, unless --discard names its run or its branch.",
		Example: "  coppice gc --dry-run\n  coppice gc --discard coppice/k3v9ad/docs",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			request.OlderThan = olderThan.Duration
			freed, err := client.GC(ctx, request)
			if err != nil {
				return err
			}
			return show(a, freed, func(w io.Writer, freed []orchestrator.Freed) { printFreed(w, freed, request.DryRun) })
		}),
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "list what would go, and remove nothing")
	cmd.Flags().Var(&olderThan, "older-than", "the age at which transcripts, artifacts and gate logs go")
	cmd.Flags().StringArrayVar(&request.Discard, "discard", nil, "also remove the unlanded work of this `RUN|BRANCH`")
	return cmd
}

func printFreed(w io.Writer, freed []orchestrator.Freed, dryRun bool) {
	verb := "removed"
	if dryRun {
		verb = "would remove"
	}
	table := display.NewTable(w)
	for _, thing := range freed {
		if thing.Bytes > 0 {
			thing.Name += " (" + humanize.IBytes(uint64(thing.Bytes)) + ")"
		}
		table.Row(verb, thing.Kind, thing.Name)
	}
	table.Flush("There is nothing to free.")
}
