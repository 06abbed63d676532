package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

type runFlags struct {
	launch
	request orchestrator.Request
	dryRun  bool
	out     string
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   `run ("GOAL" | - | -f FILE | --recipe NAME)`,
		Short: "Start a run from a goal or a task file",
		Long:  "A coordinator splits a goal among agents; a task file lists the tasks itself. Either way each\nworks in its own worktree, and its change lands only if the gate passes. - reads the goal from standard input.",
		Example: `  coppice run --gate 'go test ./...' "Add context to every exported function in ./store"
  coppice run --agent Explore "Where are retries configured?"
  coppice run -f tasks.yaml --only 'upgrade/services/a*'
  coppice run -f tasks.yaml --ci --out results`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("a goal is one argument; put it in quotes")
			}
			return nil
		},
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			return a.run(ctx, client, optional(args), f)
		}),
	}
	f.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.request.File, "file", "f", "", "run the tasks in `FILE` (YAML or JSON)")
	addRecipeFlags(cmd, &f.request)
	flags.StringVar(&f.request.Agent, "agent", "", "give the goal to one agent of this `TYPE`, not to a coordinator")
	flags.StringArrayVar(&f.request.Only, "only", nil, "run only the tasks whose ids match `GLOB`, and what they need")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the expanded tasks, and start nothing")
	flags.BoolVar(&f.request.Plan, "plan", false, "write nothing until a person approves the agent's plan")
	flags.BoolVar(&f.request.Review, "review", false, "hold each change for a person's approval (for an agent's, see --reviewer)")
	flags.BoolVar(&f.request.CI, "ci", false, "for a CI job: accept a detached checkout, never wait for a person, leave no daemon")
	flags.StringVar(&f.out, "out", "", "save the run's logs and unlanded work in `DIR`")
	cmd.MarkFlagsMutuallyExclusive("detach", "ci")
	cmd.MarkFlagsMutuallyExclusive("detach", "out")
	return a.configurable(cmd)
}

func (a *app) run(ctx context.Context, client *orchestrator.Client, goal string, f runFlags) (err error) {
	f.request.Timeout = f.timeout.Duration
	if f.request.Goal, err = textOrInput(ctx, goal, orchestrator.MaxGoalBytes); err != nil {
		return err
	}
	if f.dryRun {
		planned, err := client.DryRun(ctx, f.request)
		if err != nil {
			return err
		}
		return show(a, planned, display.Plan)
	}
	if f.out != "" {
		f.out = a.resolve(f.out)
		if err := os.MkdirAll(f.out, 0o755); err != nil {
			return usageError(err)
		}
	}
	run, err := client.Start(ctx, f.request)
	if err == nil {
		err = a.see(ctx, client, run, f.launch)
	}
	// These matter most when the job was cancelled.
	ctx = context.WithoutCancel(ctx)
	var saving, leaving error
	if run != "" && f.out != "" {
		saving = client.Export(ctx, run, f.out)
	}
	if f.request.CI {
		leaving = client.LeaveNoDaemon(ctx)
	}
	if problem := errors.Join(saving, leaving); problem != nil {
		a.warn(problem.Error())
		return cmp.Or(err, errReported)
	}
	return err
}
