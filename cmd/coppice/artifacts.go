package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"coppice/cmd/coppice/internal/display"
	"coppice/orchestrator"
)

func (a *app) artifactsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "artifacts [RUN]",
		Short:   "List, print or save the files that agents kept with a run",
		Example: "  coppice artifacts\n  coppice artifacts print report.md\n  coppice artifacts save out",
		RunE:    showOne(a, (*orchestrator.Client).Artifacts, printArtifacts),
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "list [RUN]",
		Short:   "List a run's artifacts",
		Example: "  coppice artifacts list k3v9ad",
		RunE:    cmd.RunE,
	}, &cobra.Command{
		Use:     "print ARTIFACT",
		Short:   "Print an artifact",
		Long:    "ARTIFACT is an id, a name or AGENT/NAME. In a pipe the bytes are exact.",
		Example: "  coppice artifacts print audit/report.html >report.html",
		RunE:    a.inRepository(a.printArtifact),
	}, a.saveArtifactsCommand())
	return cmd
}

func printArtifacts(w io.Writer, artifacts []orchestrator.Artifact) {
	table := display.NewTable(w, "ID", "AGENT", "NAME", "SIZE", "TITLE")
	for _, artifact := range artifacts {
		table.Row(artifact.ID, artifact.Agent, artifact.Name, humanize.IBytes(uint64(artifact.Bytes)), artifact.Title)
	}
	table.Flush("The run has no artifacts.")
}

type artifactContent struct {
	orchestrator.Artifact
	Content []byte `json:"content_base64"`
}

func (a *app) printArtifact(ctx context.Context, client *orchestrator.Client, args []string) error {
	artifact, err := client.FindArtifact(ctx, args[0])
	if err != nil {
		return err
	}
	content, err := client.ReadArtifact(ctx, artifact)
	switch {
	case err != nil:
		return err
	case a.json:
		return show(a, artifactContent{artifact, content}, nil)
	case term.IsTerminal(int(a.stdout.Fd())): // in a pipe, the bytes must stay exact
		content = []byte(display.Text(string(content)))
	}
	_, err = a.stdout.Write(content)
	return err
}

func (a *app) saveArtifactsCommand() *cobra.Command {
	var run string
	cmd := &cobra.Command{
		Use:     "save DIR [ARTIFACT...]",
		Short:   "Save a run's artifacts, or those named, in a folder for each agent",
		Example: "  coppice artifacts save out --run k3v9ad\n  coppice artifacts save . report.md",
		RunE: a.inRepository(func(ctx context.Context, client *orchestrator.Client, args []string) error {
			artifacts, err := chosenArtifacts(ctx, client, run, args[1:])
			if err != nil {
				return err
			}
			dir := a.resolve(args[0])
			if err := client.SaveArtifacts(ctx, artifacts, dir); err != nil {
				return err
			}
			return show(a, artifacts, func(w io.Writer, artifacts []orchestrator.Artifact) {
				for _, artifact := range artifacts {
					fmt.Fprintln(w, display.Text(filepath.Join(dir, artifact.Path)))
				}
			})
		}),
	}
	cmd.Flags().StringVar(&run, "run", "", "save all of this `RUN`'s (default: the latest)")
	return cmd
}

func chosenArtifacts(ctx context.Context, client *orchestrator.Client, run string, names []string) ([]orchestrator.Artifact, error) {
	if len(names) == 0 {
		return client.Artifacts(ctx, run)
	} else if run != "" {
		return nil, usageError(errors.New("give either --run or artifacts; an artifact's id names its run"))
	}
	chosen := make([]orchestrator.Artifact, len(names))
	for i, name := range names {
		var err error
		if chosen[i], err = client.FindArtifact(ctx, name); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}
