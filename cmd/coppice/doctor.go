package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.configurable(&cobra.Command{
		Use:     "doctor",
		Short:   "Check git, the store, disk space and keys, and say how to mend each",
		Long:    "It exits with 1 if there is a problem.",
		Example: "  coppice doctor\n  coppice doctor --runner claude",
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks := orchestrator.Doctor(cmd.Context(), a.options())
			if err := show(a, checks, printChecks); err != nil || !slices.ContainsFunc(checks, orchestrator.Check.IsProblem) {
				return err
			}
			return errReported
		},
	})
}

func printChecks(w io.Writer, checks []orchestrator.Check) {
	table := display.NewTable(w)
	for _, check := range checks {
		table.Row(check.Status, check.Name, check.Detail)
		if check.Mend != "" {
			table.Row("", "", "→ "+check.Mend)
		}
	}
	table.Flush("")
}
