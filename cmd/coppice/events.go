package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) eventsCommand() *cobra.Command {
	var request orchestrator.EventsRequest
	var since duration
	cmd := &cobra.Command{
		Use:   "events [RUN]",
		Short: "Show what happened to runs, tasks, the gate, the inbox and mail",
		Long: "With no RUN, it shows the latest run's events; under --follow or --since, those of all runs.\n" +
			"With --json the result is an array, or under --follow one object a line.",
		Example: "  coppice events --json -f | jq 'select(.status == \"failed\")'\n  coppice events --since 12h",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			if request.Run = optional(args); since.Duration > 0 {
				request.Since = time.Now().Add(-since.Duration)
			}
			return stream(a, request.Follow, display.Event, func(each func(orchestrator.Event)) error {
				return client.Events(ctx, request, each)
			})
		}),
	}
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on: until RUN has ended, or else until interrupted")
	cmd.Flags().Var(&since, "since", "show what happened in this last while, such as 2h")
	return cmd
}
