package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"coppice/cmd/coppice/internal/display"
	"coppice/configs"
	"coppice/orchestrator"
)

func (a *app) initCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Propose a gate and a setup from the repository's files",
		Long:  "Writes the proposal to " + configs.FileName + ", unless that file exists.",
		Args:  cobra.NoArgs,
		RunE: a.inRepository(func(_ context.Context, client *orchestrator.Client, _ []string) error {
			if client.Root() == "" {
				return usageError(errors.New("a bare repository has no files to look at, and no place for " + configs.FileName))
			}
			proposal := configs.Propose(client.Root())
			if !dryRun {
				if err := a.writeProposal(filepath.Join(client.Root(), configs.FileName), proposal); err != nil {
					return err
				}
			}
			return show(a, proposal, func(w io.Writer, p configs.Proposal) { fmt.Fprint(w, display.Text(p.YAML())) })
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print the proposal")
	return cmd
}

func (a *app) writeProposal(path string, proposal configs.Proposal) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		a.warn(path + " exists and stays as it is; this is what a new one would hold")
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(proposal.YAML())
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	a.warn("wrote " + path)
	return nil
}
