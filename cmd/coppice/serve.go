package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) serveCommand() *cobra.Command {
	var idleExit positiveDuration
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long:  "Other commands start the daemon by themselves. On Ctrl-C or SIGTERM it pins all work and ends;\nthe next command carries the interrupted runs on.",
		Args:  cobra.NoArgs,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			return client.Serve(ctx, a.stderr, idleExit.Duration)
		}),
	}
	cmd.Flags().Var(&idleExit, "idle-exit", "end after this long with no run and no client")
	return cmd
}
