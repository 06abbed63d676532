package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/configs"
	"coppice/orchestrator"
)

type configWithSources struct {
	configs.Config
	Sources map[string]string `json:"sources"`
}

func (a *app) configCommand() *cobra.Command {
	return a.configurable(&cobra.Command{
		Use:     "config",
		Short:   "Show the configuration in force, and where each value comes from",
		Example: "  coppice config\n  coppice config --json | jq -r .gate",
		RunE: a.inRepository(func(_ context.Context, client *orchestrator.Client, _ []string) error {
			config, origins, err := client.Config()
			if err != nil {
				return err
			}
			shown := configWithSources{config, map[string]string{}}
			for _, origin := range origins {
				shown.Sources[origin.Key] = origin.Source
			}
			return show(a, shown, func(w io.Writer, _ configWithSources) {
				table := display.NewTable(w, "KEY", "SOURCE", "VALUE")
				for _, origin := range origins {
					table.Row(origin.Key, origin.Source, origin.Value)
				}
				table.Flush("")
			})
		}),
	})
}
