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
	var since positiveDuration
	cmd := &cobra.Command{
		Use:   "events [RUN]",
		Short: "Show what happened to runs, tasks, the gate, the inbox and mail",
		Long: "With no RUN, it shows the latest run's events; under --follow or --since, those of all runs.\n" +
			"With --json the result is an array, or under --follow one object a line.",
		Example: "  coppice events --json -f | jq 'select(.status == \"failed\")'\n  coppice events --since 12h",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			if request.Run = optional(args); since.Duration > 0 {
				request.Since = time.Now().Add(-since.Duration)
			}
			events := []orchestrator.Event{}
			err := client.Events(ctx, request, func(event orchestrator.Event) {
				switch {
				case !a.json:
					display.Event(a.stdout, event)
				case request.Follow:
					_ = display.JSON(a.stdout).Encode(event) // a closed pipe ends the process by itself
				default:
					events = append(events, event)
				}
			})
			if err != nil || !a.json || request.Follow {
				return err
			}
			return show(a, events, nil)
		}),
	}
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on: until RUN has ended, or else until interrupted")
	cmd.Flags().Var(&since, "since", "show what happened in this last while, such as 2h")
	return cmd
}
