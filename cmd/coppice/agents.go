package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) agentsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "agents [RUN]",
		Short: "List the sessions, and the agents of the active runs and of the latest",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			agents, err := client.Agents(ctx, optional(args))
			if err != nil {
				return err
			}
			return show(a, agents, printAgents)
		}),
	}
}

func printAgents(w io.Writer, agents []orchestrator.Agent) {
	const shownFiles = 3
	table := display.NewTable(w, "NAME", "KIND", "RUN", "STATUS", "UNREAD", "TASK", "FILES")
	for _, agent := range agents {
		status, files := agent.Status, strings.Join(agent.Files[:min(shownFiles, len(agent.Files))], " ")
		if agent.WaitsFor != "" {
			status += " (" + agent.WaitsFor + ")"
		}
		if more := len(agent.Files) - shownFiles; more > 0 {
			files += fmt.Sprintf(" and %d more", more)
		}
		table.Row(agent.Name, agent.Kind, agent.Run, status, strconv.Itoa(agent.Unread), agent.Task, files)
	}
	table.Flush("There is no agent or session.")
}
