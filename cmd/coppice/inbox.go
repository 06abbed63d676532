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

func (a *app) inboxCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "inbox",
		Short:   "List the approvals, questions, plans, changes and notes that wait for a person",
		Example: "  coppice inbox\n  coppice inbox --json | jq length",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			inbox, err := client.Inbox(ctx)
			if err != nil {
				return err
			}
			return show(a, inbox, func(w io.Writer, inbox []orchestrator.InboxEntry) {
				if len(inbox) == 0 {
					fmt.Fprintln(w, "Nothing waits for you.")
				}
				for _, entry := range inbox {
					fmt.Fprintf(w, "%s%s\n\n", describeEntry(ctx, client, entry), display.HowToSettle(entry))
				}
			})
		}),
	}
}

// describeEntry shows all that a person needs to decide, a change's diff included.
func describeEntry(ctx context.Context, client *orchestrator.Client, entry orchestrator.InboxEntry) string {
	var patch strings.Builder
	if entry.IsReview() {
		if err := client.Diff(ctx, entry.Run+"/"+entry.Agent, &patch); err != nil {
			patch.WriteString("The diff cannot be shown: " + err.Error())
		}
	}
	return display.Entry(entry, patch.String())
}
