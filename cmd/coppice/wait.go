package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "wait [RUN]",
		Short:   "Follow a run until it ends",
		Long:    "The exit code is the run's. Ctrl-C ends the wait and leaves the run going.",
		Example: `  coppice wait "$(coppice run --detach -f tasks.yaml)"`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			run, err := a.watch(ctx, client, optional(args))
			if err != nil {
				return err
			}
			return a.report(run)
		}),
	}
}
