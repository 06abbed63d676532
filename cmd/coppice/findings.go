package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) findingsCommand() *cobra.Command {
	var sarif, check bool
	cmd := &cobra.Command{
		Use:     "findings [RUN]",
		Short:   "List the faults that a run's agents reported, merged",
		Example: "  coppice findings\n  coppice findings k3v9ad --sarif >findings.sarif",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			if sarif && a.json {
				return usageError(errors.New("give either --sarif or --json"))
			}
			found, err := client.Findings(ctx, optional(args))
			if err != nil {
				return err
			}
			if sarif {
				err = orchestrator.WriteSARIF(display.Escaped{Out: a.stdout}, found)
			} else {
				err = show(a, found, printFindings)
			}
			if err == nil && check && slices.ContainsFunc(found, orchestrator.Finding.Blocks) {
				return errReported
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&sarif, "sarif", false, "print SARIF 2.1.0, for code scanning")
	cmd.Flags().BoolVar(&check, "check", false, "exit with 1 if an important finding is open")
	return cmd
}

func printFindings(w io.Writer, found []orchestrator.Finding) {
	table := display.NewTable(w, "SEVERITY", "WHERE", "STATE", "AGENTS", "SUMMARY")
	for _, f := range found {
		table.Row(f.Severity, f.Place(), cmp.Or(f.Outcome, strings.ToLower(f.Verdict), "open"), strings.Join(f.Agents, ","), f.Summary)
	}
	table.Flush("No agent has reported a finding.")
}
