package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) mailCommand() *cobra.Command {
	var all, sent bool
	cmd := &cobra.Command{
		Use:     "mail",
		Short:   "Read what agents and sessions have written to you",
		Example: "  coppice mail\n  coppice mail --sent",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			if !sent {
				return client.Mail(ctx, all, func(mail []orchestrator.Message) error { return show(a, mail, printMail) })
			}
			receipts, err := client.Sent(ctx)
			if err != nil {
				return err
			}
			return show(a, receipts, printSent)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include what you have read")
	cmd.Flags().BoolVar(&sent, "sent", false, "list your latest messages, and whether they were read")
	cmd.MarkFlagsMutuallyExclusive("all", "sent")
	return cmd
}

// printMail indents each text, so that none can pass for the head of another.
func printMail(w io.Writer, mail []orchestrator.Message) {
	if len(mail) == 0 {
		fmt.Fprintln(w, "There is no mail to read.")
	}
	for _, m := range mail {
		text := strings.ReplaceAll(display.Text(strings.TrimSpace(m.Text)), "\n", "\n    ")
		fmt.Fprintf(w, "From %s, %s\n    %s\n\n", display.Text(m.From), humanize.Time(m.Time), text)
	}
}

func printSent(w io.Writer, receipts []orchestrator.Receipt) {
	table := display.NewTable(w, "TO", "SENT", "STATE", "MESSAGE")
	for _, r := range receipts {
		state := "unread"
		if r.Read {
			state = "read"
		}
		table.Row(r.To, humanize.Time(r.Time), state, r.Summary)
	}
	table.Flush("You have sent no message.")
}
