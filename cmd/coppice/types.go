package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) typesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "types",
		Short:   "List the types that agents can have",
		Example: "  coppice types",
		RunE: a.inRepository(func(_ context.Context, client *orchestrator.Client, _ []string) error {
			types, err := client.Types()
			if err != nil {
				return err
			}
			return show(a, types, printTypes)
		}),
	}
}

func printTypes(w io.Writer, types []orchestrator.Type) {
	table := display.NewTable(w, "NAME", "MODEL", "SOURCE", "DESCRIPTION")
	for _, t := range types {
		table.Row(t.Name, cmp.Or(t.Model, "inherit"), t.Source, t.Description)
	}
	table.Flush("")
}
