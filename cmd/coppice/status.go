package main

import (
	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [RUN]",
		Short: "Show a run as it stands",
		Example: `  coppice status
  coppice status k3v9ad --json | jq '.tasks[] | select(.status == "failed")'`,
		RunE: showOne(a, (*orchestrator.Client).Status, display.Status),
	}
}
