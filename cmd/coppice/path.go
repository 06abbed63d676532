package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

type pathResult struct {
	Path string `json:"path"`
}

func (a *app) pathCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "path AGENT",
		Short:   "Print the worktree of an agent that is at work",
		Example: `  ls "$(coppice path docs)"`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			path, err := client.Path(ctx, args[0])
			if err != nil {
				return err
			}
			return show(a, pathResult{path}, func(w io.Writer, result pathResult) { fmt.Fprintln(w, result.Path) })
		}),
	}
}
