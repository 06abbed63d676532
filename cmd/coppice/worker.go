package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) workerCommand() *cobra.Command {
	var o orchestrator.WorkerOptions
	var parallel int
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Take tasks from the project's orchestrator, in this clone",
		Long: "Starting a worker is consent to run the commands that people on the project submit. It uses its own\n" +
			"keys and trust. On Ctrl-C or SIGTERM it finishes its tasks and ends; on a second it hands them back.",
		Example: "  coppice worker --parallel 16 --label linux --label gpu",
	}
	cmd.RunE = a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
		if cmd.Flags().Changed("parallel") {
			o.Parallel = &parallel
		}
		o.Hurry = secondSignal()
		return client.Work(ctx, o, display.Guard(a.stderr))
	})
	cmd.Flags().IntVar(&parallel, "parallel", 0, "work on at most `N` tasks at once (default: worker.parallel, which is 8)")
	cmd.Flags().StringArrayVar(&o.Labels, "label", nil, "take tasks that require the `LABEL` too")
	cmd.Flags().BoolVar(&o.Gates, "gates", false, "run the gates whose gate_labels this worker has")
	cmd.Flags().StringVar(&o.Name, "name", "", "start the worker's name with `NAME` (default: the host's)")
	return cmd
}

// secondSignal returns a channel that is closed at the second request to end. The third ends the process.
func secondSignal() <-chan struct{} {
	signals, second := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		<-signals
		signal.Stop(signals)
		close(second)
	}()
	return second
}
