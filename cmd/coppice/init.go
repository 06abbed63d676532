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
	"coppice/cmd/coppice/internal/propose"
	"coppice/configs"
	"coppice/orchestrator"
)

type initResult struct {
	propose.Proposal
	Clients []clientSetup `json:"clients"`
}

func (a *app) initCommand() *cobra.Command {
	var dryRun bool
	var named []string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Propose a gate and a setup, and offer to connect Claude Code and Codex",
		Long: "Writes the proposal to " + configs.FileName + ", unless that file exists. On a terminal it then shows\n" +
			"what it would add to the settings of Claude Code and Codex, and asks.",
		Example: "  coppice init --dry-run\n  coppice init --client claude",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, _ []string) error {
			if client.Root() == "" {
				return usageError(errors.New("a bare repository has no files to look at, and no place for " + configs.FileName))
			}
			setups, err := a.planClients(client.Root(), named, client.KeyVariables())
			if err != nil {
				return err
			}
			proposal := propose.For(client.Root())
			if !dryRun {
				if err := a.writeProposal(filepath.Join(client.Root(), configs.FileName), proposal); err != nil {
					return err
				}
			}
			if !a.json {
				fmt.Fprint(a.stdout, display.Text(proposal.YAML()))
			}
			for i := range setups {
				if err := a.setUpClient(ctx, &setups[i], dryRun); err != nil {
					return err
				}
			}
			if advice := client.RunnerAdvice(); advice != "" {
				a.warn("no API key is set, but " + advice)
			}
			return show(a, initResult{proposal, setups}, func(io.Writer, initResult) {})
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only print the proposal and the changes")
	cmd.Flags().StringSliceVar(&named, "client", nil, "connect `PROGRAM`s without asking: claude, codex")
	return cmd
}

func (a *app) writeProposal(path string, proposal propose.Proposal) error {
	err := createFile(path, proposal.YAML())
	if errors.Is(err, fs.ErrExist) {
		a.warn(path + " exists and stays as it is; this is what a new one would hold")
		return nil
	} else if err == nil {
		a.warn("wrote " + path)
	}
	return err
}

// createFile never replaces one.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
