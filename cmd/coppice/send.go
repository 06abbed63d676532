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

func (a *app) sendCommand() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:   "send NAME TEXT...",
		Short: "Send a message to an agent or a session",
		Long: "`coppice agents` lists the names, and RUN/* means all in a run. A TEXT of - is read from standard input.\n" +
			"An agent that sleeps or has finished is resumed. A message approves nothing.",
		Example: "  coppice send docs 'Leave the changelog alone'\n  coppice send 'k3v9ad/*' 'The v1 client stays'",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			text, err := textOrInput(ctx, strings.Join(args[1:], " "), orchestrator.MaxMessageBytes)
			if err != nil {
				return err
			}
			receipts, err := client.Send(ctx, args[0], text)
			for i := 0; wait && err == nil && i < len(receipts); i++ {
				err = client.AwaitRead(ctx, receipts[i].ID)
				receipts[i].Read, receipts[i].Outlook = true, "It has been read."
			}
			if err != nil {
				return err
			}
			return show(a, receipts, func(w io.Writer, receipts []orchestrator.Receipt) {
				for _, r := range receipts {
					fmt.Fprintf(w, "Sent to %s. %s\n", display.Text(r.To), r.Outlook)
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "return only when the message has been read")
	return cmd
}
