package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/demo"
	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch a whole run in a scratch repository, with no key and no network",
		Example: "  coppice demo --keep",
		RunE: func(cmd *cobra.Command, _ []string) error {
			stage, err := demo.Prepare(cmd.Context())
			if err != nil {
				return err
			}
			fmt.Fprintf(a.stderr, "This is a real run in the scratch repository %s.\n"+
				"Only the model is played back, from a script on a loopback server that speaks the real protocol.\n"+
				"The worktrees, tools, merge queue and gate are real; the cost shown is what the tokens would have cost.\n\nGoal: %s\n\n",
				stage.Dir, demo.Goal)
			return errors.Join(a.playDemo(cmd.Context(), stage), stage.Close(keep))
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the scratch repository")
	return cmd
}

func (a *app) playDemo(ctx context.Context, stage *demo.Stage) (err error) {
	options := a.options()
	options.Dir, options.Env = stage.Dir, stage.Env
	client, err := orchestrator.Open(ctx, options)
	if err != nil {
		return err
	}
	defer client.Close()
	defer func() { err = errors.Join(err, client.LeaveNoDaemon(context.WithoutCancel(ctx))) }()
	run, err := client.Start(ctx, orchestrator.Request{Goal: demo.Goal})
	if err != nil {
		return err
	}
	prompting, stop := context.WithCancel(ctx)
	var prompter sync.WaitGroup
	prompter.Go(func() { prompt(prompting, client, run, stage) })
	err = a.see(ctx, client, run, launch{})
	stop()
	if prompter.Wait(); err != nil || a.json {
		return err
	}
	fmt.Fprintln(a.stdout, "\nThe mail that german read, from `coppice logs german`:")
	err = client.Logs(ctx, "german", false, func(entry orchestrator.LogEntry) {
		if strings.HasPrefix(entry.Text, "> [Notice from") || strings.HasPrefix(entry.Text, "> [Mail from") {
			fmt.Fprintln(a.stdout, "\n"+display.Text(entry.Text))
		}
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "\n$ git log --stat")
	return stage.Git(ctx, a.stdout, "log", "--no-color", "--stat", "--format=%h %s")
}

// prompt passes the run's progress on to the script, some of whose turns wait for it.
func prompt(ctx context.Context, client *orchestrator.Client, run string, stage *demo.Stage) {
	_, _ = client.Wait(ctx, run, func(run orchestrator.Run) { // whoever follows the run reports its errors
		for _, notice := range run.Notices {
			stage.Saw(notice)
		}
		for _, task := range run.Tasks {
			stage.Saw(task.ID + " is " + string(task.Status))
		}
	})
}
