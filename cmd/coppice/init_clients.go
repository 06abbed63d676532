package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"coppice/cmd/coppice/internal/clients"
	"coppice/cmd/coppice/internal/display"
	"coppice/internal/proc"
)

// clientSetup is what init changes, or would, for one of the user's agent programs.
type clientSetup struct {
	Client  string         `json:"client"`
	Edits   []clients.Edit `json:"edits"`
	Written bool           `json:"written"`

	program clients.Client
	asked   bool
}

// planClients covers the programs that were named, or else those that seem to be in use.
func (a *app) planClients(root string, named, keys []string) ([]clientSetup, error) {
	for _, name := range named {
		if _, known := clients.Find(name); !known {
			return nil, usageError(fmt.Errorf("--client %q is not known; use claude or codex", name))
		}
	}
	setups := []clientSetup{}
	for _, program := range clients.All(keys...) {
		_, missing := proc.LookPath(program.Name, os.Environ())
		asked := slices.Contains(named, program.Name)
		if !asked && (len(named) > 0 || missing != nil && !program.InUse(root)) {
			continue
		}
		switch edits, err := program.Plan(root); {
		case err != nil && asked:
			return nil, usageError(err)
		case err != nil:
			a.warn(program.Title + " cannot be set up: " + err.Error())
		case len(edits) == 0:
			a.warn(program.Title + " is set up already")
		default:
			setups = append(setups, clientSetup{Client: program.Name, Edits: edits, program: program, asked: asked})
		}
	}
	return setups, nil
}

// setUpClient shows the edits, and makes them if they were asked for or the person agrees.
func (a *app) setUpClient(ctx context.Context, s *clientSetup, dryRun bool) error {
	interactive := !s.asked && !dryRun && a.canAsk()
	if !s.asked && !dryRun && !interactive {
		a.warn(fmt.Sprintf("`coppice init --client %s` gives %s Coppice's tools and mail", s.Client, s.program.Title))
		return nil
	}
	for _, edit := range s.Edits {
		fmt.Fprint(a.stderr, display.Text(edit.Diff))
	}
	if dryRun || interactive && !a.confirm(ctx, "Give "+s.program.Title+" Coppice's tools and mail, with these changes?") {
		return ctx.Err()
	}
	for _, edit := range s.Edits {
		if err := edit.Apply(); err != nil {
			return err
		}
	}
	s.Written = true
	a.warn(fmt.Sprintf("%s is set up; when you next start it, %s", s.program.Title, s.program.Then))
	if _, err := proc.LookPath("coppice", os.Environ()); err != nil {
		a.warn("those files run `coppice`, which is not on your PATH yet")
	}
	return nil
}
