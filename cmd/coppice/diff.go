package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

type diffResult struct {
	Task string `json:"task"`
	Diff string `json:"diff"`
}

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "diff TASK",
		Short:   "Show a task's change, finished or in progress",
		Example: "  coppice diff docs\n  coppice diff k3v9ad/docs | git apply",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			var patch strings.Builder
			if err := client.Diff(ctx, args[0], &patch); err != nil {
				return err
			}
			return show(a, diffResult{Task: args[0], Diff: patch.String()}, func(w io.Writer, result diffResult) {
				if term.IsTerminal(int(a.stdout.Fd())) { // in a pipe, the patch must stay exact
					result.Diff = display.Exact(result.Diff)
				}
				fmt.Fprint(w, result.Diff)
			})
		}),
	}
}
