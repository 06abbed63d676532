package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"coppice/configs"
	"coppice/orchestrator"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema config|tasks",
		Short:     "Print the JSON Schema of the configuration, or of a task file",
		Example:   "  coppice schema tasks >tasks.schema.json",
		ValidArgs: []string{"config", "tasks"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || cobra.OnlyValidArgs(cmd, args) != nil {
				return fmt.Errorf("want config or tasks, not %q", args)
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			schema := configs.Schema
			if args[0] == "tasks" {
				schema = orchestrator.TaskFileSchema
			}
			_, err := a.stdout.Write(schema())
			return err
		},
	}
}
