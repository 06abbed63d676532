package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) permissionsCommand() *cobra.Command {
	cmd := a.configurable(&cobra.Command{
		Use:     "permissions",
		Short:   "List the tools and the rules in force, with their sources",
		Example: "  coppice permissions\n  coppice permissions --deny 'Bash(git push *)'",
		RunE:    showAll(a, (*orchestrator.Client).Permissions, printPermissions),
	})
	cmd.AddCommand(a.configurable(&cobra.Command{
		Use:     "check TOOL [ARGUMENT]",
		Short:   "Explain the verdict on one call",
		Example: "  coppice permissions check Bash 'git push origin main'\n  coppice permissions check Edit src/main.go --permission-mode default",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			verdict, err := client.CheckPermission(ctx, args[0], optional(args[1:]))
			if err != nil {
				return err
			}
			return show(a, verdict, printVerdict)
		}),
	}), &cobra.Command{
		Use:     "log [RUN]",
		Short:   "List a run's decisions, each with its rule or person",
		Example: "  coppice permissions log k3v9ad",
		RunE:    showOne(a, (*orchestrator.Client).Decisions, printDecisions),
	})
	return cmd
}

func printPermissions(w io.Writer, p orchestrator.Permissions) {
	sandbox := "not in use"
	if p.Sandbox {
		sandbox = "in use"
	}
	fmt.Fprintf(w, "Mode: %s\nSandbox: %s\nTools: %s\n\n", p.Mode, sandbox, display.Text(strings.Join(p.Tools, ", ")))
	table := display.NewTable(w, "DECISION", "RULE", "SOURCE")
	for _, rule := range p.Rules {
		table.Row(rule.Decision, rule.Rule, rule.Source)
	}
	table.Flush("There are no rules.")
}

func printVerdict(w io.Writer, v orchestrator.Verdict) {
	fmt.Fprintf(w, "%s: %s\n", v.Decision, display.Text(v.Why))
	if v.Rule.Rule != "" {
		fmt.Fprintf(w, "Rule: %s, from %s\n", display.Text(v.Rule.Rule), display.Text(v.Source))
	}
	if v.Suggest != "" && v.Decision == "ask" {
		fmt.Fprintf(w, "The rule that would cover it: %s\n", display.Text(v.Suggest))
	}
}

func printDecisions(w io.Writer, decisions []orchestrator.Decision) {
	table := display.NewTable(w, "TIME", "AGENT", "DECISION", "BY", "CALL")
	for _, d := range decisions {
		table.Row(d.Time.Local().Format(time.TimeOnly), d.Agent, d.Decision, cmp.Or(d.By, d.Rule.Rule), d.Tool+" "+display.Exact(d.Argument))
	}
	table.Flush("No decision was made in this run.")
}
