package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) approveCommand() *cobra.Command {
	var forRun, always bool
	cmd := &cobra.Command{
		Use:     "approve ID",
		Short:   "Approve a call, a plan or a change in the inbox",
		Long:    "`coppice inbox` lists the ids, and the rule that --run and --always would add.",
		Example: "  coppice approve k3v9ad-1\n  coppice approve k3v9ad-2 --always",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			scope := orchestrator.Once
			if forRun {
				scope = orchestrator.ForRun
			} else if always {
				scope = orchestrator.Always
			}
			return client.Approve(ctx, args[0], scope)
		}),
	}
	cmd.Flags().BoolVar(&forRun, "run", false, "approve what the entry's rule covers, for the rest of the run")
	cmd.Flags().BoolVar(&always, "always", false, "do so for later runs in this repository too")
	cmd.MarkFlagsMutuallyExclusive("run", "always")
	return cmd
}
