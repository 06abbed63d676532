// Coppice runs many coding agents on one git repository, each in its own
// worktree, and lands their work on the branch only when the tests pass.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// errReported ends a command whose output already says that the work failed.
var errReported = errors.New("the work failed")

func main() { os.Exit(execute()) }

func execute() int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, restore := signal.NotifyContext(context.Background(), signals...)
	defer restore()
	context.AfterFunc(ctx, restore) // a second Ctrl-C ends this process at once

	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	cmd, err := a.root().ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	_, badInput := errors.AsType[*orchestrator.InputError](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, errReported):
		return exitFailed
	}
	fmt.Fprintln(os.Stderr, "coppice:", display.Text(err.Error()))
	if !a.parsed {
		fmt.Fprintf(os.Stderr, "See `%s --help`.\n", cmd.CommandPath())
	}
	if badInput || !a.parsed {
		return exitUsage
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "coppice",
		Short: "Run coding agents in git worktrees, and land their work only when the tests pass",
		Example: `  coppice demo
  coppice run --gate 'go test ./...' "Replace the deprecated ioutil calls"
  coppice run -f tasks.yaml`,
		Version:      orchestrator.Version(),
		SilenceUsage: true, SilenceErrors: true,
		// cobra checks flag groups only after this hook.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := cmd.ValidateFlagGroups()
			a.parsed = err == nil
			return err
		},
	}
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", ".", "work as if started in `DIR`")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print data as JSON")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Work:", a.runCommand(), a.landCommand(), a.waitCommand(), a.stopCommand(), a.resumeCommand(), a.undoCommand(), a.cronCommand())
	group("Look:", a.uiCommand(), a.statusCommand(), a.runsCommand(), a.tasksCommand(), a.queueCommand(), a.overlapsCommand(), a.eventsCommand(), a.logsCommand(), a.diffCommand(), a.pathCommand(), a.typesCommand(), a.recipesCommand(),
		a.findingsCommand(), a.artifactsCommand())
	group("Talk:", a.agentsCommand(), a.sendCommand(), a.mailCommand(), a.attachCommand(), a.sessionCommand(), a.mcpCommand())
	group("Decide:", a.inboxCommand(), a.approveCommand(), a.denyCommand(), a.answerCommand(), a.dismissCommand(), a.permissionsCommand(), a.trustCommand())
	group("Set up and maintain:", a.demoCommand(), a.initCommand(), a.configCommand(), a.schemaCommand(), a.doctorCommand(), a.evalCommand(), a.gcCommand(),
		a.serveCommand(), a.workerCommand(), a.workersCommand(), a.daemonCommand(), a.manCommand(), a.versionCommand())
	root.AddCommand(a.hookCommand())
	root.SetHelpFunc(a.help)
	root.SetFlagErrorFunc(suggestFlag)
	checkOperands(root)
	a.completeNames(root)
	checkCobrasCommands(root)
	return root
}
