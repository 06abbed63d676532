package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

type versionResult struct {
	Version string `json:"version"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  coppice version --json | jq -r .version",
		RunE: func(*cobra.Command, []string) error {
			return show(a, versionResult{orchestrator.Version()}, func(w io.Writer, result versionResult) {
				fmt.Fprintln(w, "coppice version", result.Version)
			})
		},
	}
}
