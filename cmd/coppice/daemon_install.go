package main

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

type installation struct {
	Installed bool   `json:"installed"`
	Path      string `json:"path"`
}

func (a *app) installCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "install",
		Short:   "Have systemd or launchd keep the daemon running, for jobs",
		Example: "  coppice daemon install",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			path, err := client.InstallDaemon(ctx)
			if err != nil {
				return err
			}
			return show(a, installation{true, path}, func(w io.Writer, _ installation) {
				fmt.Fprintln(w, "Installed", display.Text(path))
				if runtime.GOOS == "linux" {
					fmt.Fprintln(w, "It runs while you are logged in; after `loginctl enable-linger`, from boot on.")
				}
			})
		}),
	}
}

func (a *app) uninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove what `daemon install` wrote",
		Example: "  coppice daemon uninstall",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			path, err := client.UninstallDaemon(ctx)
			if err != nil {
				return err
			}
			return show(a, installation{false, path}, func(w io.Writer, _ installation) {
				if path == "" {
					fmt.Fprintln(w, "No service is installed.")
				} else {
					fmt.Fprintln(w, "Removed", display.Text(path))
				}
			})
		}),
	}
}
