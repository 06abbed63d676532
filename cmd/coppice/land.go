package main

import (
	"context"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) landCommand() *cobra.Command {
	var l launch
	cmd := &cobra.Command{
		Use:     "land BRANCH...",
		Short:   "Put existing branches through the merge queue together",
		Example: "  coppice land fix-login faster-search --gate 'make test'",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, branches []string) error {
			run, err := client.Land(ctx, branches, l.timeout.Duration)
			if err != nil {
				return err
			}
			return a.see(ctx, client, run, l)
		}),
	}
	l.addFlags(cmd)
	return a.configurable(cmd)
}
