package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) resumeCommand() *cobra.Command {
	var l launch
	var request orchestrator.ResumeRequest
	cmd := &cobra.Command{
		Use:     "resume [RUN]",
		Short:   "Carry on what did not succeed in a run",
		Long:    "The run keeps the flags that it was given, unless they are given again, and reads the configuration files afresh.",
		Example: "  coppice resume\n  coppice resume k3v9ad -f corrected.yaml\n  coppice resume --budget-usd 40",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			request.Run, request.Timeout = optional(args), l.timeout.Duration
			run, err := client.Resume(ctx, request)
			if err != nil {
				return err
			}
			return a.see(ctx, client, run, l)
		}),
	}
	l.addFlags(cmd)
	cmd.Flags().StringVarP(&request.File, "file", "f", "", "take the unfinished tasks from the corrected `FILE`")
	cmd.Flags().StringArrayVar(&request.Only, "only", nil, "with -f, take only the tasks whose ids match `GLOB`, and what they need")
	addInputFlag(cmd, &request.Inputs)
	return a.configurable(cmd)
}
