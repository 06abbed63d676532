package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/eval"
	"coppice/orchestrator"
)

func (a *app) evalCommand() *cobra.Command {
	request := orchestrator.Request{File: eval.TaskFile, CI: true}
	var agent string
	var keep bool
	cmd := &cobra.Command{
		Use:   "eval",
		Short: "Score a model on ten small tasks in a scratch repository",
		Long:  "It prints how many of them passed the gate and landed, the cost and the time.\nIt uses your keys, and the providers in your own configuration file.",
		Example: `  coppice eval --model haiku
  coppice eval --model local/qwen3 --agent lean --parallel 1`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stage, err := eval.Prepare(cmd.Context(), os.Environ(), agent)
			if err != nil {
				return err
			}
			err = a.evaluate(cmd.Context(), stage, request)
			if keep {
				fmt.Fprintf(a.stderr, "The repository is kept; `coppice -C %s logs TASK` shows what the model did.\n", stage.Dir)
				return err
			}
			return errors.Join(err, stage.Remove())
		},
	}
	flags, settings := cmd.Flags(), a.configurable(&cobra.Command{}).Flags()
	flags.StringVar(&agent, "agent", "general-purpose", "the agents' `TYPE`; lean has four tools, for a small context")
	flags.StringArrayVar(&request.Only, "only", nil, "run only the tasks whose ids match `GLOB`")
	flags.BoolVar(&keep, "keep", false, "keep the scratch repository, with the transcripts")
	for _, name := range []string{"model", "parallel", "retries", "budget-usd", "permission-mode"} {
		flags.AddFlag(settings.Lookup(name))
	}
	return cmd
}

func (a *app) evaluate(ctx context.Context, stage *eval.Stage, request orchestrator.Request) (err error) {
	options := a.options()
	options.Dir, options.Env = stage.Dir, stage.Env
	client, err := orchestrator.Open(ctx, options)
	if err != nil {
		return err
	}
	defer client.Close()
	config, _, err := client.Config()
	if err != nil {
		return err
	}
	id, err := client.Start(ctx, request)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.LeaveNoDaemon(context.WithoutCancel(ctx))) }()
	run, err := a.watch(ctx, client, id)
	if ctx.Err() != nil {
		run, err = client.Stop(context.WithoutCancel(ctx), id)
	}
	if err != nil {
		return err
	}
	return cmp.Or(show(a, eval.ScoreOf(config.Model, run), eval.Print), ctx.Err())
}
