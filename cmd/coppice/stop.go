package main

import (
	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop [RUN|AGENT]",
		Short:   "Stop a run or one agent, keeping all work",
		Long:    "An agent's children stop with it. `coppice resume` carries on what was stopped.",
		Example: "  coppice stop\n  coppice stop upgrade/services/auth",
		RunE:    showOne(a, (*orchestrator.Client).Stop, display.Summary),
	}
}
