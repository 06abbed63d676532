package orchestrator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
)

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// Export saves in dir what a CI job would lose with its checkout: run.json, each
// task's transcript and failing gate log under logs/, its artifacts, findings and notes, and
// unlanded.bundle with the branches of work that is not on the target.
func (c *Client) Export(ctx context.Context, run, dir string) error {
	m, err := c.mirrorOf(ctx, run)
	if err != nil {
		return err
	}
	report, err := json.MarshalIndent(m.view(), "", "  ")
	if err := errors.Join(err, os.MkdirAll(filepath.Join(dir, "logs"), 0o755)); err != nil {
		return err
	}
	problems := []error{os.WriteFile(filepath.Join(dir, "run.json"), append(report, '\n'), 0o644), c.exportOutputs(ctx, m.run.ID, dir)}
	var branches []string
	for _, task := range m.tasks {
		problems = append(problems, c.exportLogs(ctx, m.run.ID, task, dir))
		if branch := task.State.Branch; branch != "" && !slices.Contains(branches, branch) {
			branches = append(branches, branch)
		}
	}
	if len(branches) > 0 {
		bundle, err := filepath.Abs(filepath.Join(dir, "unlanded.bundle"))
		problems = append(problems, err, c.repo.Bundle(ctx, bundle, branches, m.run.Origin))
	}
	return errors.Join(problems...)
}

func (c *Client) exportLogs(ctx context.Context, run string, task protocol.TaskView, dir string) error {
	stem := filepath.Join(dir, "logs", fmt.Sprintf("%d-%.80s", task.Task+1, unsafeInFileName.ReplaceAllString(task.ID, "-")))
	var transcript strings.Builder
	_, err := c.readLogs(ctx, record.TaskRef{Run: run, Task: task.Task}, 0, func(entry LogEntry) {
		transcript.WriteString(strings.TrimSuffix(entry.Text, "\n") + "\n")
	})
	if err := errors.Join(err, os.WriteFile(stem+".log", []byte(transcript.String()), 0o644)); err != nil || task.State.GateLog == "" {
		return err
	}
	gateLog, err := c.readGateLog(task.State.GateLog)
	if errors.Is(err, fs.ErrNotExist) {
		c.options.Warn("the gate log of " + task.ID + " has made room for newer ones, or is on the orchestrator's machine")
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(stem+".gate.log", gateLog, 0o644)
}
