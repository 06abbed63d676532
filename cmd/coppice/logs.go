package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "logs AGENT",
		Short:   "Show an agent's transcript, or a command's output",
		Long:    "An agent has its task's id. RUN/AGENT names one in an earlier run. With --json the result is an\narray, or under --follow one object a line.",
		Example: "  coppice logs coordinator -f\n  coppice logs k3v9ad/docs",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			return stream(a, follow, printLogEntry, func(each func(orchestrator.LogEntry)) error {
				return client.Logs(ctx, args[0], follow, each)
			})
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the agent has ended")
	return cmd
}

func printLogEntry(w io.Writer, entry orchestrator.LogEntry) {
	fmt.Fprintln(w, display.Text(strings.TrimSuffix(entry.Text, "\n")))
}
