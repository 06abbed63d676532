package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"coppice/orchestrator/internal/record"
	"coppice/worktree"
)

// Land starts a run that puts existing branches through the merge queue
// together. Its tasks' ids are the branches' names. The branches stay as they are.
func (c *Client) Land(ctx context.Context, branches []string, timeout time.Duration) (run string, err error) {
	if len(branches) == 0 {
		return "", badInput(errors.New("name at least one branch"))
	}
	d, err := c.newDraft(record.FromBranches, timeout)
	if err != nil {
		return "", err
	}
	d.subject = strings.Join(branches, " ")
	d.run.Title = record.Subject("Land " + d.subject)
	if err := d.aim(ctx, false); err != nil {
		return "", err
	}
	for i, branch := range branches {
		if slices.Contains(branches[:i], branch) {
			continue
		}
		if branch == d.run.Target && d.run.Landing == (worktree.Target{Branch: branch}) {
			return "", badInput(fmt.Errorf("%s is the target itself; name the branch to land it on with --target", branch))
		}
		spec, err := d.branchSpec(ctx, branch, d.run.Origin)
		if err != nil {
			return "", err
		}
		d.specs = append(d.specs, spec)
	}
	return d.start(ctx)
}

func (d *draft) branchSpec(ctx context.Context, branch, onto string) (record.Spec, error) {
	change, message, author, err := d.repo.BranchChange(ctx, branch, onto)
	if errors.Is(err, worktree.ErrNotFound) {
		branches, _ := d.repo.Branches(ctx) // only for a suggestion
		err = fmt.Errorf("there is no branch %q; %s", branch, didYouMean(branch, branches, "`git branch` lists them"))
	}
	given := &record.Given{Change: change, Author: author, Branch: branch, ByModel: err == nil && d.keptForModel(ctx, branch)}
	return record.Spec{ID: branch, Message: message, Given: given}, badInput(err)
}

var keptBranch = regexp.MustCompile(`^coppice[/-]([a-z][a-z2-7]{5})[/-]`)

// keptForModel reports whether a branch holds a model's unlanded work, whose gate belongs in the sandbox.
func (d *draft) keptForModel(ctx context.Context, branch string) bool {
	run := keptBranch.FindStringSubmatch(branch)
	if run == nil {
		return false
	}
	history, err := d.history(ctx, run[1])
	task := slices.IndexFunc(history.States, func(state record.State) bool { return state.KeptOn == branch })
	return err != nil || task < 0 || history.Specs[task].ByModel() // what is not known may be a model's
}
