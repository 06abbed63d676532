package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [RUN]",
		Short: "Show a run as it stands",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			run, err := client.Status(ctx, optional(args))
			if err != nil {
				return err
			}
			return show(a, run, display.Summary)
		}),
	}
}
