package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) trustCommand() *cobra.Command {
	var dryRun, revoke, yes bool
	cmd := &cobra.Command{
		Use:     "trust",
		Short:   "Show what this repository's files would allow agents, and let them",
		Long:    "Allow rules, looser modes, hooks, MCP servers and the like in a repository's files apply only once\ntrusted, and lapse when they change. On a terminal, this asks first.",
		Example: "  coppice trust --dry-run\n  coppice trust",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			if revoke {
				return client.Revoke()
			}
			trust, err := client.Trust()
			if err != nil {
				return err
			}
			if !a.json {
				printGrants(a.stdout, trust)
			}
			if !dryRun && !trust.Trusted {
				if !yes && a.canAsk() && !a.confirm(ctx, "Trust these?") {
					return errReported
				}
				if err := client.Grant(trust.Grants); err != nil {
					return err
				}
				trust.Trusted = true
				if jobs, err := client.BeginDeclaredJobs(ctx); err != nil {
					return err
				} else if jobs > 0 {
					a.warn(fmt.Sprintf("%d declared job(s) now run; `coppice daemon install` keeps them going after a reboot", jobs))
				}
			}
			return show(a, trust, printTrusted)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would be trusted")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw trust, and all that was approved with --always")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "revoke")
	return cmd
}

func printGrants(w io.Writer, trust orchestrator.Trust) {
	for _, grant := range trust.Grants {
		mark := "   "
		if slices.Contains(trust.New, grant) {
			mark = "new"
		}
		fmt.Fprintln(w, mark, display.Exact(grant))
	}
}

func printTrusted(w io.Writer, trust orchestrator.Trust) {
	switch {
	case len(trust.Grants) == 0:
		fmt.Fprintln(w, "Nothing in this repository's files needs trust.")
	case trust.Trusted:
		fmt.Fprintln(w, "These are trusted, until they change.")
	default:
		fmt.Fprintln(w, "These are not trusted, and none applies.")
	}
}
