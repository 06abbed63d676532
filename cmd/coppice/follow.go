package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

// launch holds the flags of every command that sets a run going.
type launch struct {
	detach  bool
	timeout duration
}

func (l *launch) addFlags(cmd *cobra.Command) {
	l.addDetachFlag(cmd)
	cmd.Flags().Var(&l.timeout, "timeout", "stop the run after this long, such as 30m")
}

func (l *launch) addDetachFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&l.detach, "detach", "d", false, "print the run's id and return")
}

// see detaches from a run, or follows it to its end. An interruption stops it.
func (a *app) see(ctx context.Context, client *orchestrator.Client, run string, l launch) error {
	// Ctrl-C also ends a reader such as tee, and the run must still be stopped and saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if l.detach && ctx.Err() == nil {
		started, err := client.Status(ctx, run)
		if err != nil {
			return err
		}
		for _, notice := range started.Notices {
			a.warn(notice)
		}
		return show(a, started, func(w io.Writer, r orchestrator.Run) { fmt.Fprintln(w, r.ID) })
	}
	ended, err := a.watch(ctx, client, run)
	if ctx.Err() != nil {
		a.warn("stopping run " + run + " and keeping its work")
		if ended, err = client.Stop(context.WithoutCancel(ctx), run); err != nil {
			a.warn(err.Error())
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(a.report(ended), ctx.Err())
}

// watch shows a run's progress until it ends.
func (a *app) watch(ctx context.Context, client *orchestrator.Client, run string) (orchestrator.Run, error) {
	progress := display.NewProgress(a.stderr)
	defer progress.Close()
	if !a.canAsk() {
		return client.Wait(ctx, run, progress.Update)
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	asker := &asker{client: client, progress: progress, inbox: make(chan []orchestrator.InboxEntry, 1)}
	go asker.serve(asking)
	return client.Wait(ctx, run, func(run orchestrator.Run) {
		progress.Update(run)
		asker.update(run.Inbox)
	})
}

// report prints an ended run, and fails unless it succeeded.
func (a *app) report(run orchestrator.Run) error {
	if err := show(a, run, display.Summary); err != nil || run.Status == orchestrator.Succeeded {
		return err
	}
	return errReported
}
