package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"coppice/agents"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/taskfile"
	"coppice/orchestrator/internal/worker"
)

// MaxGoalBytes bounds a goal.
const MaxGoalBytes = 1 << 20

// Request asks for a run: of a goal, or of a task file.
type Request struct {
	Goal string
	// Agent is a type that gets the goal in place of a coordinator.
	Agent string
	// File is a task file's path, relative to Options.Dir.
	File string
	// Recipe names a built-in task file, in place of File.
	Recipe string
	// Inputs gives values to those that the task file declares.
	Inputs map[string]string
	// Only keeps the file's tasks whose ids match these globs, and what they need.
	Only []string
	// Timeout stops the run after so long. Zero never does.
	Timeout time.Duration
	// Plan lets nothing be written until a person approves the agent's plan.
	Plan bool
	// Review holds each change for a person's approval.
	Review bool
	// CI never waits for a person, and accepts a checkout with a detached HEAD and no branches.
	CI bool
}

// Start begins a run and returns its id. The run survives this process, and the daemon's.
func (c *Client) Start(ctx context.Context, request Request) (run string, err error) {
	d, err := c.draftOf(ctx, request)
	if err != nil {
		return "", err
	}
	d.noteUncommitted(ctx, request.File)
	return d.start(ctx)
}

func (r Request) check() error {
	switch hasGoal := strings.TrimSpace(r.Goal) != ""; {
	case r.Recipe != "" && (hasGoal || r.File != ""):
		return errors.New("a recipe takes neither a goal nor -f; give it what it asks for with --input NAME=VALUE")
	case hasGoal == (r.taskFile() != ""):
		return errors.New("give either a goal or a task file (-f)")
	case hasGoal && len(r.Inputs) > 0:
		return errors.New("--input is for a task file or a recipe")
	case len(r.Goal) > MaxGoalBytes:
		return errors.New("the goal is longer than the limit of 1 MiB")
	case hasGoal && len(r.Only) > 0:
		return errors.New("--only picks tasks from a task file; a goal has none yet")
	case r.CI && (r.Plan || r.Review):
		return errors.New("--plan and --review wait for a person, which --ci never does")
	case !hasGoal && r.Agent != "":
		return errors.New("--agent takes a goal; in a task file, give each task its `agent`")
	}
	return nil
}

func (c *Client) draftOf(ctx context.Context, request Request) (*draft, error) {
	if err := request.check(); err != nil {
		return nil, badInput(err)
	}
	d, err := c.newDraft(record.FromGoal, request.Timeout)
	if err != nil {
		return nil, err
	}
	d.describe(request)
	if err := d.aim(ctx, request.CI); err != nil {
		return nil, err
	}
	return d, d.fill(ctx, request)
}

func (d *draft) describe(request Request) {
	d.run.Title, d.subject = record.Subject(request.Goal), request.Goal
	if name := request.taskFile(); name != "" {
		d.run.Kind, d.run.Title, d.subject = record.FromFile, "Run "+filepath.Base(name), filepath.Base(name)
		d.describeInputs(request.Inputs)
	}
	d.run.Plan, d.run.Review, d.run.Unattended = request.Plan, request.Review, request.CI
}

// fill gives an aimed draft its tasks.
func (d *draft) fill(ctx context.Context, request Request) (err error) {
	if err := d.useRecipe(request.Recipe); err != nil {
		return err
	}
	if name := request.taskFile(); name != "" {
		data, err := d.readTaskFile(name)
		if err != nil {
			return badInput(err)
		}
		d.specs, err = d.expandTasks(ctx, name, data, request.Inputs, request.Only, d.run.Origin)
		if request.Plan && slices.ContainsFunc(d.specs, func(spec record.Spec) bool { return spec.Command != "" || spec.Flow.Candidates > 0 }) {
			return badInput(errors.New("--plan cannot hold back a task's `run` command, nor the tests of `candidates`; use --review to see each change first"))
		}
		return err
	}
	kind := agents.Coordinator()
	if request.Agent != "" {
		if kind, err = d.findType(request.Agent); err != nil {
			return badInput(err)
		}
	}
	d.specs = []record.Spec{{ID: kind.Name, Type: kind.Name, Coordinates: request.Agent == "", Prompt: request.Goal, Subject: d.run.Title, Model: d.modelFlag()}}
	if kind.Runner != "" && d.origins.Of("runner") == "--runner" { // the flag outranks the type, as --model does
		d.specs[0].Runner = d.config.Runner
	}
	return nil
}

// modelFlag is --model, which outranks the model of the type that gets the goal.
func (d *draft) modelFlag() string {
	if d.origins.Of("model") == "--model" {
		return d.config.Model
	}
	return ""
}

// expandTasks expands a task file against the files of a commit.
func (d *draft) expandTasks(ctx context.Context, name string, data []byte, inputs map[string]string, only []string, commit string) ([]record.Spec, error) {
	tasks, err := taskfile.Parse(name, data, taskfile.Options{
		Inputs: inputs, EarlierInputs: d.inputs,
		Only: only, CheckModel: d.checkModel, OnRunner: d.onRunner, CheckReview: d.checkReviewer,
		Paths:      func() ([]string, error) { return d.repo.TrackedPaths(ctx, commit) },
		CheckAgent: func(name string) error { _, err := d.findType(name); return err },
	})
	specs := make([]record.Spec, len(tasks))
	for i, t := range tasks {
		specs[i] = record.Spec{
			ID: t.ID, Group: t.Group, Item: t.Item, Needs: t.Needs, Command: t.Run, Prompt: t.Prompt,
			Model: t.Model, Runner: t.Runner, Paths: t.Paths, Labels: t.Labels, Check: t.Check, Timeout: t.Timeout, Message: t.Message, Review: t.Review,
			Subject: record.Subject(t.ID + ": " + strings.TrimSpace(cmp.Or(t.Prompt, t.Run))),
		}
		if t.Prompt != "" {
			specs[i].Type = cmp.Or(t.Agent, worker.DefaultType)
		}
	}
	d.rememberInputs(inputs)
	return withFlows(specs, tasks), badInput(err)
}

func (d *draft) readTaskFile(name string) ([]byte, error) {
	if d.taskFile != nil {
		return d.taskFile, nil
	}
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.options.Dir, path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the task file: %w", err)
	}
	defer func() { _ = file.Close() }() // only read
	data, err := taskfile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}
