package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) serveCommand() *cobra.Command {
	var idleExit positiveDuration
	var standby bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long:  "Other commands start the daemon by themselves. On Ctrl-C or SIGTERM it pins all work and ends;\nthe next command carries the interrupted runs on.",
		Args:  cobra.NoArgs,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			if standby {
				if err := client.AwaitNoDaemon(ctx); err != nil {
					return err
				}
			}
			return client.Serve(ctx, a.stderr, idleExit.Duration)
		}),
	}
	cmd.Flags().Var(&idleExit, "idle-exit", "end after this long with no run, job or client")
	cmd.Flags().BoolVar(&standby, "standby", false, "if a daemon is running, wait and take over when it ends")
	return cmd
}
