package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) serveCommand() *cobra.Command {
	var idleExit duration
	var options orchestrator.ServeOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground",
		Long: "Other commands start the daemon by themselves. On Ctrl-C or SIGTERM it pins all work and ends;\nthe next command carries the interrupted runs on.\n" +
			"With nats.url it becomes the project's orchestrator, or stands by if there is one.",
		Example: "  coppice serve\n  coppice serve --idle-exit 1h",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			options.Log, options.IdleExit = display.On(a.stderr), idleExit.Duration
			return client.Serve(ctx, options)
		}),
	}
	cmd.Flags().Var(&idleExit, "idle-exit", "end after this long with no run, job or client")
	cmd.Flags().BoolVar(&options.Standby, "standby", false, "if a daemon is running, wait and take over when it ends")
	cmd.Flags().BoolVar(&options.TakeOver, "take-over", false, "on a cluster, succeed an orchestrator whose clone held the target and is gone")
	cmd.MarkFlagsMutuallyExclusive("idle-exit", "take-over")
	return cmd
}
