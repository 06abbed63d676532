package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) tasksCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "tasks [ID]",
		Short: "Show the task list that agents and sessions share, or one task in full",
		Example: `  coppice tasks
  coppice tasks add "Document the new flag" --blocked-by 3`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			if len(args) == 1 {
				task, err := client.ListedTask(ctx, args[0])
				if err != nil {
					return err
				}
				return show(a, task, display.ListedTask)
			}
			tasks, err := client.Tasks(ctx, all)
			if err != nil {
				return err
			}
			return show(a, tasks, display.TaskList)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include entries that have been over for more than a day")
	cmd.AddCommand(a.addTaskCommand(), a.removeTaskCommand())
	return cmd
}

func (a *app) addTaskCommand() *cobra.Command {
	var blockedBy []string
	cmd := &cobra.Command{
		Use:     "add SUBJECT [DESCRIPTION]",
		Short:   "Put an entry on the list, and print its number",
		Example: `  coppice tasks add "Document the new flag" "In docs/flags.md, with an example" --blocked-by 3`,
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			task, err := client.AddTask(ctx, args[0], optional(args[1:]), blockedBy)
			if err != nil {
				return err
			}
			return show(a, task, func(w io.Writer, task orchestrator.ListedTask) { fmt.Fprintln(w, task.ID) })
		}),
	}
	cmd.Flags().StringArrayVar(&blockedBy, "blocked-by", nil, "a task that must be done first, by `ID`; may be repeated")
	return cmd
}

func (a *app) removeTaskCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm ID",
		Short:   "Delete an entry, which then blocks no other",
		Example: "  coppice tasks rm 3",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			task, err := client.RemoveTask(ctx, args[0])
			if err != nil {
				return err
			}
			return show(a, task, func(w io.Writer, task orchestrator.ListedTask) { fmt.Fprintf(w, "Deleted task %s.\n", task.ID) })
		}),
	}
}
