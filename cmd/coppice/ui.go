package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/dashboard"
	"coppice/orchestrator"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open the dashboard in a browser",
		Long: "It is served on 127.0.0.1 until Ctrl-C. The link lets one browser in, within five minutes;\n" +
			"Enter prints another. Whoever opens it can approve what agents ask for.",
		Example: "  coppice ui\n  coppice ui --no-open --port 7070    # behind ssh -L 7070:127.0.0.1:7070",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			server, err := dashboard.Listen(ctx, client, port)
			if err != nil {
				return err
			}
			link := server.Link()
			if err := a.showLink(link); err != nil {
				return err
			}
			fmt.Fprintln(a.stderr, "The link works once. Enter prints another; Ctrl-C closes the dashboard, and runs go on.")
			if !noOpen {
				go func() {
					if err := server.OpenBrowser(ctx, link); err != nil {
						a.warn("open the link yourself: " + err.Error())
					}
				}()
			}
			go a.offerLinks(server)
			return server.Serve(ctx)
		}),
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT` (default: any free one)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return cmd
}

func (a *app) showLink(link string) error {
	return show(a, map[string]string{"url": link}, func(w io.Writer, _ map[string]string) { fmt.Fprintln(w, link) })
}

func (a *app) offerLinks(server *dashboard.Server) {
	if !a.canAsk() {
		return
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if a.showLink(server.Link()) != nil {
			return
		}
	}
}
