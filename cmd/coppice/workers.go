package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) workersCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "workers",
		Short:   "List the workers of the project's cluster",
		Example: "  coppice workers",
		RunE:    showAll(a, (*orchestrator.Client).Workers, printWorkers),
	}
}

func printWorkers(w io.Writer, workers []orchestrator.Worker) {
	table := display.NewTable(w, "NAME", "STATUS", "BUSY", "LABELS", "GATES", "TASKS")
	for _, worker := range workers {
		name, gates := worker.Name, ""
		if worker.Orchestrator {
			name += " (orchestrator)"
		}
		if worker.Gates {
			gates = fmt.Sprintf("%d running", worker.GateRuns)
		}
		table.Row(name, worker.Status, fmt.Sprintf("%d of %d", worker.Busy, worker.Parallel), strings.Join(worker.Labels, ","), gates, display.Few(worker.Tasks))
	}
	table.Flush("There are no workers: without nats.url the daemon does all the work.")
}
