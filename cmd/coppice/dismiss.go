package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) dismissCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "dismiss ID...",
		Short:   "Take agents' notes out of the inbox",
		Example: `  coppice dismiss $(coppice inbox --json | jq -r '.[] | select(.kind == "note").id')`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			for _, id := range args {
				if err := client.Dismiss(ctx, id); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}
