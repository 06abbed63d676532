package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"coppice/internal/relay"
	"coppice/orchestrator"
)

func (a *app) mcpCommand() *cobra.Command {
	var name string
	patience := duration{orchestrator.DefaultPatience}
	cmd := &cobra.Command{
		Use:     "mcp",
		Short:   "Make an MCP client a session, with mail, tasks, agents and a worktree",
		Long:    "Serves MCP on standard input and output. `coppice init` sets up Claude Code and Codex to start it.",
		Example: "  claude mcp add coppice -- coppice mcp --name login",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the client may stop reading first
			session, err := client.Join(ctx, orchestrator.SessionOptions{Name: name})
			if err != nil {
				return err
			}
			defer session.Close()
			return session.ServeMCP(ctx, os.Stdin, a.stdout, patience.Duration)
		}),
	}
	// Under a runner it serves that agent's tools, and never a session with a name and an authority of its own.
	if socket := os.Getenv(relay.Variable); socket != "" {
		cmd.RunE = func(*cobra.Command, []string) error { return relay.Pass(socket, os.Stdin, a.stdout) }
	}
	cmd.Flags().StringVar(&name, "name", "", "the session's `NAME` (default: that of the client's program)")
	cmd.Flags().Var(&patience, "patience", "how long a call waits for a run before it returns the run's id")
	return a.configurable(cmd)
}
