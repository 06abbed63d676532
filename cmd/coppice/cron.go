package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) cronCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cron",
		Short: "Run a goal or a task file on a schedule",
		Example: `  coppice cron add "0 3 * * *" -f update.yaml --name update
  coppice cron list`,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.cronAddCommand(), a.cronListCommand(), a.cronRunCommand(), a.cronHistoryCommand(), a.cronNextCommand(), a.cronTokenCommand(),
		a.cronControl("rm", "Remove a job and its history; a run of it goes on", "Removed", (*orchestrator.Client).RemoveJob),
		a.cronControl("pause", "Skip a job's slots until it is resumed; a run of it goes on", "Paused", (*orchestrator.Client).PauseJob),
		a.cronControl("resume", "Let a paused job fire again, from its next slot", "Resumed", (*orchestrator.Client).ResumeJob))
	return cmd
}

func (a *app) cronControl(name, short, done string, control func(*orchestrator.Client, context.Context, string) (orchestrator.Job, error)) *cobra.Command {
	return &cobra.Command{
		Use:     name + " NAME",
		Short:   short,
		Example: "  coppice cron " + name + " update",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			job, err := control(client, ctx, args[0])
			if err != nil {
				return err
			}
			if job.Running != "" && name != "resume" {
				a.warn("its run goes on; `coppice stop " + job.Running + "` stops that")
			}
			return show(a, job, func(w io.Writer, job orchestrator.Job) { fmt.Fprintf(w, "%s job %s.\n", done, job.Name) })
		}),
	}
}

func (a *app) cronListCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the jobs",
		Example: "  coppice cron list --all",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			jobs, err := client.Jobs(ctx)
			if err != nil {
				return err
			}
			return show(a, slices.DeleteFunc(jobs, func(job orchestrator.Job) bool {
				return !all && job.Status == "finished" && job.Running == ""
			}), display.Jobs)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "also list the jobs of --once that have fired")
	return cmd
}

func (a *app) cronHistoryCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:     "history NAME",
		Short:   "Show what became of each of a job's slots, the latest last",
		Example: "  coppice cron history update -n 5",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			slots, err := client.JobHistory(ctx, args[0], int(limit))
			if err != nil {
				return err
			}
			return show(a, slots, display.Slots)
		}),
	}
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "show only the last `N` slots")
	return cmd
}

const maxNext = 100_000

func (a *app) cronNextCommand() *cobra.Command {
	var zone, from string
	var count int
	cmd := &cobra.Command{
		Use:     `next "EXPR"`,
		Short:   "Print the coming times of a schedule",
		Example: `  coppice cron next "30 2 * * *" --tz America/New_York --from 2027-03-13T00:00:00Z -n 3`,
		Args:    quotedArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			after := time.Now()
			if from != "" {
				if after, err = time.Parse(time.RFC3339, from); err != nil {
					return usageError(fmt.Errorf("--from wants a time such as 2027-03-14T09:30:00Z, not %.80q", from))
				}
			}
			if count < 1 || count > maxNext {
				return usageError(fmt.Errorf("-n wants a number from 1 to %d", maxNext))
			}
			slots, err := orchestrator.NextSlots(args[0], zone, os.Environ(), after, count)
			if err != nil {
				return err
			}
			return show(a, slots, func(w io.Writer, slots []time.Time) {
				for _, slot := range slots {
					fmt.Fprintln(w, slot.Format(time.RFC3339))
				}
			})
		},
	}
	cmd.Flags().StringVar(&zone, "tz", "", "the IANA time `ZONE` (default: yours)")
	cmd.Flags().StringVar(&from, "from", "", "start after this `TIME`, in RFC 3339 (default: now)")
	cmd.Flags().IntVarP(&count, "count", "n", 5, "print `N` times")
	return cmd
}

// quotedArgs accepts a schedule and what follows it, up to so many arguments.
func quotedArgs(most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return errors.New(`give a schedule, such as "0 3 * * *" or "@every 2h"`)
		case len(args) > most:
			return errors.New("a schedule is one argument, and so is a goal; put each in quotes")
		}
		return nil
	}
}

func (a *app) cronTokenCommand() *cobra.Command {
	var rotate bool
	cmd := &cobra.Command{
		Use:     "token NAME",
		Short:   "Print the token that starts a job over HTTP",
		Long:    "The token serves as a bearer token, and as the secret of a GitHub webhook. A job has none until this is run.",
		Example: `  curl -X POST -H "Authorization: Bearer $(coppice cron token triage)" localhost:8377/jobs/triage`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			trigger, err := client.JobTrigger(ctx, args[0], rotate)
			if err != nil {
				return err
			}
			if trigger.URL == "" {
				a.warn("nothing listens for it until cron.listen is set to a port")
			} else if !a.json {
				a.warn("POST to " + trigger.URL)
			}
			return show(a, trigger, func(w io.Writer, t orchestrator.JobTrigger) { fmt.Fprintln(w, t.Token) })
		}),
	}
	cmd.Flags().BoolVar(&rotate, "rotate", false, "replace the token with a new one")
	return cmd
}
