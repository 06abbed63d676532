package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach AGENT",
		Short: "Follow an agent or a session, and send it each line that you type",
		Long: "Ctrl-C leaves the agent at work. After the end of input, attach returns when the agent has ended.\n" +
			"Of a session it shows only the mail to you. With --json it prints one object a line.",
		Example: "  coppice attach coordinator",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			return client.Attach(ctx, args[0], typedLines(), func(entry orchestrator.LogEntry) {
				switch text := display.Text(strings.TrimSuffix(entry.Text, "\n")); {
				case a.json:
					_ = display.JSON(a.stdout).Encode(entry) // a closed pipe ends the process by itself
				case entry.Kind == "mail":
					fmt.Fprintln(a.stdout, "To you:", text)
				default:
					fmt.Fprintln(a.stdout, text)
				}
			})
		}),
	}
}
