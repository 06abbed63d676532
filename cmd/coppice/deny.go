package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) denyCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "deny ID [REASON...]",
		Short:   "Refuse an entry in the inbox, and tell its agent why",
		Example: `  coppice deny k3v9ad-1 "Use the staging database"`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			return client.Deny(ctx, args[0], strings.TrimSpace(strings.Join(append(args[1:], reason), " ")))
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "another way to give the reason")
	return cmd
}
