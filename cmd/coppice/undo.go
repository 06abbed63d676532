package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) undoCommand() *cobra.Command {
	var l launch
	cmd := &cobra.Command{
		Use:     "undo [RUN|TASK]",
		Short:   "Revert what a run or a task landed, through the merge queue",
		Long:    "With no argument it reverts the latest run, which may itself be an undo.",
		Example: "  coppice undo k3v9ad\n  coppice undo upgrade/services/auth",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			run, err := client.Undo(ctx, optional(args), l.timeout.Duration)
			if err != nil {
				return err
			}
			return a.see(ctx, client, run, l)
		}),
	}
	l.addFlags(cmd)
	return a.configurable(cmd)
}
