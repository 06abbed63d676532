package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"coppice/orchestrator"
)

func (a *app) cronRunCommand() *cobra.Command {
	var l launch
	cmd := &cobra.Command{
		Use:     "run NAME",
		Short:   "Fire a job now, and follow its run",
		Example: "  coppice cron run update",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			slot, err := client.RunJob(ctx, args[0])
			switch {
			case err != nil:
				return err
			case slot.Run == "":
				return fmt.Errorf("job %s did not start: %s", args[0], slot.Detail)
			case slot.Status == orchestrator.Queued:
				a.warn("the run starts when the job's last one has ended")
				return show(a, slot, func(w io.Writer, slot orchestrator.Slot) { fmt.Fprintln(w, slot.Run) })
			}
			return a.see(ctx, client, slot.Run, l)
		}),
	}
	l.addDetachFlag(cmd)
	return cmd
}
