package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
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
		Args:    cobra.NoArgs,
	}
	cmd.RunE = a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
		if cmd.Flags().Changed("parallel") {
			o.Parallel = &parallel
		}
		o.Hurry = secondSignal()
		return client.Work(ctx, o, plainWriter{a.stderr})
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

// plainWriter keeps other people's task ids and errors from controlling the terminal.
type plainWriter struct{ io.Writer }

func (w plainWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, display.Text(string(p)))
	return len(p), err
}

func (a *app) workersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "workers",
		Short: "List the workers of the project's cluster",
		Args:  cobra.NoArgs,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			workers, err := client.Workers(ctx)
			if err != nil {
				return err
			}
			return show(a, workers, printWorkers)
		}),
	}
}

func printWorkers(w io.Writer, workers []orchestrator.Worker) {
	const shownTasks = 3
	table := display.NewTable(w, "NAME", "STATUS", "BUSY", "LABELS", "GATES", "TASKS")
	for _, worker := range workers {
		name, gates, tasks := worker.Name, "", strings.Join(worker.Tasks[:min(shownTasks, len(worker.Tasks))], " ")
		if worker.Orchestrator {
			name += " (orchestrator)"
		}
		if worker.Gates {
			gates = fmt.Sprintf("%d running", worker.GateRuns)
		}
		if more := len(worker.Tasks) - shownTasks; more > 0 {
			tasks += fmt.Sprintf(" and %d more", more)
		}
		table.Row(name, worker.Status, fmt.Sprintf("%d of %d", worker.Busy, worker.Parallel), strings.Join(worker.Labels, ","), gates, tasks)
	}
	table.Flush("There are no workers: without nats.url the daemon does all the work.")
}
