package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) daemonCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "daemon",
		Short:   "Show, end or install the repository's daemon",
		Example: "  coppice daemon status",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "status",
		Short:   "Show the daemon, without starting one",
		Example: "  coppice daemon status --json | jq .pid",
		RunE:    showAll(a, (*orchestrator.Client).Daemon, printDaemon),
	}, &cobra.Command{
		Use:     "stop",
		Short:   "Stop the active runs, keeping their work, and end the daemon",
		Example: "  coppice daemon stop",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			was, err := client.StopDaemon(ctx)
			if err != nil {
				return err
			}
			if stopped := was.ActiveRuns - was.SleepingRuns; stopped > 0 {
				a.warn(fmt.Sprintf("stopped %d active run(s); `coppice resume RUN` carries one on", stopped))
			}
			if was.SleepingRuns > 0 {
				a.warn(fmt.Sprintf("%d run(s) sleep on, and can wake once a command starts the daemon again", was.SleepingRuns))
			}
			if was.ActiveJobs > 0 {
				a.warn(fmt.Sprintf("%d job(s) wait for the next daemon", was.ActiveJobs))
			}
			return show(a, orchestrator.Daemon{Socket: was.Socket, Log: was.Log}, func(w io.Writer, now orchestrator.Daemon) {
				if was.Running || was.Standby {
					fmt.Fprintf(w, "Stopped the daemon (pid %d).\n", was.PID)
				} else {
					printDaemon(w, now)
				}
			})
		}),
	})
	cmd.AddCommand(a.installCommand(), a.uninstallCommand())
	return cmd
}

func printDaemon(w io.Writer, d orchestrator.Daemon) {
	switch {
	case d.Orchestrator != "":
		fmt.Fprintf(w, "The orchestrator of the project %s is %s.\n", d.Project, display.Text(d.Orchestrator))
	case d.Project != "":
		fmt.Fprintf(w, "No orchestrator of the project %s answers.\n", d.Project)
	}
	if d.Standby {
		fmt.Fprintf(w, "The daemon here stands by: pid %d, version %s, started %s.\n", d.PID, d.Version, humanize.Time(d.Started))
		return
	}
	if !d.Running {
		fmt.Fprintln(w, "The daemon is not running.")
		return
	}
	fmt.Fprintf(w, "The daemon is running: pid %d, version %s, started %s, %d active run(s).\nLog: %s\n",
		d.PID, d.Version, humanize.Time(d.Started), d.ActiveRuns, d.Log)
}
