package orchestrator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strings"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/toolbox"
	"coppice/orchestrator/internal/worker"
)

// launch starts a run for a session. A task without an author gets the run's.
func (c *Client) launch(ctx context.Context, l toolbox.Launch) (run string, err error) {
	return c.launchOn(ctx, "", l)
}

// launchOn is launch for a target other than the sessions' usual one.
func (c *Client) launchOn(ctx context.Context, target string, l toolbox.Launch) (run string, err error) {
	run, started, err := c.runOfCall(ctx, l.ID, l.Author.Address)
	if err != nil || started {
		return run, err
	}
	d, err := c.sessionDraft(ctx, target)
	if err != nil {
		return "", err
	}
	d.run.ID, d.run.Title, d.run.Author, d.subject = run, record.Subject(l.Title), &l.Author, run
	if len(l.Specs) == 0 || len(l.Specs) > d.config.MaxAgents {
		return "", badInput(fmt.Errorf("a session's run takes 1 to %d tasks (max_agents)", d.config.MaxAgents))
	}
	for _, spec := range l.Specs {
		spec.Author = cmp.Or(spec.Author, &l.Author)
		spec.Subject = cmp.Or(spec.Subject, record.Subject(spec.ID+": "+cmp.Or(spec.Prompt, spec.Command)))
		if err := d.checkAgent(&spec); err != nil {
			return "", badInput(err)
		}
		d.specs = append(d.specs, spec)
	}
	if only := d.specs[0]; len(d.specs) == 1 && only.Prompt != "" {
		d.run.Kind = record.FromGoal
	} else if only.Given != nil {
		d.run.Kind = record.FromBranches
	}
	return d.start(ctx)
}

func (d *draft) checkAgent(spec *record.Spec) error {
	if spec.Prompt == "" {
		return nil
	}
	kind, err := d.findType(cmp.Or(spec.Type, worker.DefaultType))
	if spec.Type = kind.Name; err != nil || spec.Model == "" {
		return err
	}
	if r, err := d.runnerOf(*spec); r != nil || err != nil {
		return err
	}
	return d.checkModel(spec.Model)
}

// sessionDraft aims at the default branch unless a target is set, since a session
// outlasts whatever the user happens to have checked out.
func (c *Client) sessionDraft(ctx context.Context, target string) (*draft, error) {
	d, err := c.newDraft(record.FromFile, 0)
	if err != nil {
		return nil, err
	}
	config := &d.config
	if config.Target = cmp.Or(target, config.Target); config.Target == "" {
		if config.Target, err = c.repo.DefaultBranch(ctx); err != nil {
			return nil, err
		} else if config.Target == "" {
			return nil, badInput(errors.New("the repository's default branch is not known; set `target` in .coppice.yaml"))
		}
	}
	return d, d.aim(ctx, false)
}

// runOfCall derives a run's id from the call that asks for it, so that a repeat finds the run.
func (c *Client) runOfCall(ctx context.Context, callID string, author record.Address) (id string, started bool, err error) {
	runs, err := call(ctx, c, protocol.Runs, protocol.RunsRequest{})
	for sum := sha256.Sum256([]byte(string(author) + " " + callID)); err == nil; sum = sha256.Sum256(sum[:]) {
		if id = strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:6]); id[0] < 'a' {
			continue
		}
		i := slices.IndexFunc(runs, func(r record.Run) bool { return r.ID == id })
		if i < 0 || runs[i].Author != nil && runs[i].Author.Address == author {
			return id, i >= 0, nil
		}
	}
	return "", false, err
}
