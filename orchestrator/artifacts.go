package orchestrator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"coppice/messaging"
	"coppice/orchestrator/internal/record"
)

// Artifact is a file that an agent kept with its run.
type Artifact struct {
	ID    string `json:"id"`
	Run   string `json:"run"`
	Agent string `json:"agent"`
	Name  string `json:"name"`
	// Kind is page, file or guide.
	Kind        string    `json:"kind"`
	Title       string    `json:"title,omitempty"`
	Description string    `json:"description,omitempty"`
	Bytes       int64     `json:"bytes"`
	Time        time.Time `json:"time"`
	// Path is where SaveArtifacts puts it in a folder. No two of a run have the same.
	Path string `json:"path"`
}

// Artifacts lists a run's, oldest first.
func (c *Client) Artifacts(ctx context.Context, run string) ([]Artifact, error) {
	chosen, err := c.findRun(ctx, run)
	if err != nil {
		return nil, err
	}
	return c.artifactsOf(ctx, chosen.ID)
}

func (c *Client) artifactsOf(ctx context.Context, run string) ([]Artifact, error) {
	var stored []record.Artifact
	err := c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		stored, err = record.LoadArtifacts(ctx, bus, run)
		return err
	})
	list := make([]Artifact, len(stored))
	for i, a := range stored {
		list[i] = Artifact{
			ID: a.ID, Run: a.Run, Agent: a.Agent, Name: a.Name, Kind: a.Kind, Title: a.Title, Description: a.Description, Bytes: a.Bytes, Time: a.Time,
			Path: fmt.Sprintf("%d-%.80s/%s", a.Task+1, unsafeInFileName.ReplaceAllString(a.Agent, "-"), a.Name),
		}
	}
	return list, err
}

// FindArtifact resolves an id, RUN/AGENT/NAME, or in the latest run that has it, NAME or AGENT/NAME.
func (c *Client) FindArtifact(ctx context.Context, name string) (Artifact, error) {
	all, err := c.artifactsOf(ctx, record.Every)
	if err != nil {
		return Artifact{}, err
	}
	var found Artifact
	var ids, names []string
	for _, a := range slices.Backward(all) {
		names = append(names, a.Name)
		if slices.Contains([]string{a.ID, a.Name, a.Agent + "/" + a.Name, a.Run + "/" + a.Agent + "/" + a.Name}, name) && (found.Run == "" || found.Run == a.Run) {
			found, ids = a, append(ids, a.ID)
		}
	}
	switch len(ids) {
	case 0:
		return found, badInput(fmt.Errorf("there is no artifact %q; %s", name, didYouMean(name, names, "`coppice artifacts` lists the latest run's")))
	case 1:
		return found, nil
	}
	return Artifact{}, badInput(fmt.Errorf("several agents kept %q; give AGENT/NAME, or one of %s", name, strings.Join(ids, ", ")))
}

// ReadArtifact returns an artifact's content, which a model wrote or chose.
func (c *Client) ReadArtifact(ctx context.Context, a Artifact) (content []byte, err error) {
	if strings.ContainsAny(a.Run+a.ID, "*>. \t\r\n") || a.Run == "" || a.ID == "" {
		return nil, badInput(fmt.Errorf("there is no artifact %q", a.ID))
	}
	err = c.withBus(ctx, func(bus *messaging.Bus) (err error) {
		content, err = record.Artifact{Run: a.Run, ID: a.ID}.Load(ctx, bus)
		return err
	})
	return content, err
}

// SaveArtifacts writes each to its Path under dir, and never outside dir.
func (c *Client) SaveArtifacts(ctx context.Context, artifacts []Artifact, dir string) error {
	if len(artifacts) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return badInput(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return badInput(err)
	}
	var problems []error
	for _, a := range artifacts {
		content, err := c.ReadArtifact(ctx, a)
		if err == nil {
			err = errors.Join(root.MkdirAll(path.Dir(a.Path), 0o755), root.WriteFile(a.Path, content, 0o644))
		}
		problems = append(problems, err)
	}
	return errors.Join(append(problems, root.Close())...)
}

// exportOutputs is Export's part for what agents left beside their changes.
func (c *Client) exportOutputs(ctx context.Context, run, dir string) error {
	artifacts, listing := c.artifactsOf(ctx, run)
	found, merging := c.Findings(ctx, run)
	notes, reading := c.notes(ctx, run)
	var sarif bytes.Buffer
	problems := []error{
		listing, merging, reading, c.SaveArtifacts(ctx, artifacts, filepath.Join(dir, "artifacts")), WriteSARIF(&sarif, found),
		saveList(dir, "artifacts.json", artifacts), saveList(dir, "findings.json", found), saveList(dir, "notes.json", notes),
	}
	if merging == nil { // an empty one closes the alerts of an earlier job
		problems = append(problems, os.WriteFile(filepath.Join(dir, "findings.sarif"), sarif.Bytes(), 0o644))
	}
	return errors.Join(problems...)
}

func saveList[T any](dir, name string, list []T) error {
	if len(list) == 0 {
		return nil
	}
	text, err := json.MarshalIndent(list, "", "  ")
	return errors.Join(err, os.WriteFile(filepath.Join(dir, name), append(text, '\n'), 0o644))
}
