package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop [RUN|AGENT]",
		Short:   "Stop a run or one agent, keeping all work",
		Example: "  coppice stop\n  coppice stop upgrade/services/auth",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			run, err := client.Stop(ctx, optional(args))
			if err != nil {
				return err
			}
			return show(a, run, display.Summary)
		}),
	}
}
