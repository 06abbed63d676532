package main

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) agentsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "agents [RUN]",
		Short:   "List the sessions, and the agents of the active runs and of the latest",
		Example: "  coppice agents\n  coppice agents --json | jq '.[] | select(.unread > 0).name'",
		RunE:    showOne(a, (*orchestrator.Client).Agents, printAgents),
	}
}

func printAgents(w io.Writer, agents []orchestrator.Agent) {
	table := display.NewTable(w, "NAME", "KIND", "RUN", "STATUS", "UNREAD", "TASK", "FILES")
	for _, agent := range agents {
		status := agent.Status
		if agent.WaitsFor != "" {
			status += " (" + agent.WaitsFor + ")"
		}
		table.Row(agent.Name, agent.Kind, agent.Run, status, strconv.Itoa(agent.Unread), agent.Task, display.Few(agent.Files))
	}
	table.Flush("There is no agent or session.")
}
