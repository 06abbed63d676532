package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) cronAddCommand() *cobra.Command {
	var request orchestrator.JobRequest
	var timeout duration
	cmd := &cobra.Command{
		Use:   `add "EXPR" ("GOAL" | - | -f FILE | --recipe NAME)`,
		Short: "Add a job",
		Long: "EXPR is five cron fields, @hourly, @daily, @weekly, @monthly, @yearly, @every and a duration, or @manual.\n" +
			"Each firing is a run on the default branch, with the flags given here.",
		Example: `  coppice cron add "0 3 * * *" -f update.yaml --name update --land pr
  coppice cron add "0 9 * * mon" "Remove dead code" --tz Europe/Paris --budget-usd 5
  coppice cron add "@every 2h" --once "Check that the migration has finished"`,
		Args: quotedArgs(2),
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) (err error) {
			request.Cron, request.Timeout = args[0], timeout.Duration
			if request.Goal, err = textOrInput(ctx, optional(args[1:]), orchestrator.MaxGoalBytes); err != nil {
				return err
			}
			job, err := client.AddJob(ctx, request)
			if err != nil {
				return err
			}
			return show(a, job, display.AddedJob)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&request.File, "file", "f", "", "run the tasks in `FILE` (YAML or JSON)")
	addRecipeFlags(cmd, &request.Request)
	flags.StringVar(&request.Agent, "agent", "", "give the goal to one agent of this `TYPE`, not to a coordinator")
	flags.StringVar(&request.Name, "name", "", "the job's `NAME` (default: a generated one)")
	flags.StringVar(&request.TZ, "tz", "", "the IANA time `ZONE` (default: yours)")
	flags.BoolVar(&request.Once, "once", false, "fire at the first slot only")
	flags.StringVar(&request.CatchUp, "catch-up", "once", "`WHICH` slots fire after downtime: once, skip or all (the last ten)")
	flags.StringVar(&request.Overlap, "overlap", "skip", "`WHAT` a slot does while the last run is going: skip, queue or replace")
	flags.BoolVar(&request.Review, "review", false, "hold each change for a person's approval")
	flags.BoolVar(&request.Replace, "replace", false, "redefine the job of this name, and keep its history")
	flags.Var(&timeout, "timeout", "stop each run after this long, such as 30m")
	return a.configurable(cmd)
}
