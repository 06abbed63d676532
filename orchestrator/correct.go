package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"coppice/orchestrator/internal/protocol"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/workflow"
	"coppice/worktree"
)

// correction is what a resumed run is told beside its new specs, by task id.
type correction struct {
	// drop holds the tasks that the file no longer has, and leave those that --only passes over.
	drop, leave []string
}

// correct finds the specs that replace the run's: those of a corrected file, and
// the branches that the user has mended or landed.
func (d *draft) correct(ctx context.Context, h record.History, request ResumeRequest) (c correction, err error) {
	tip, err := d.repo.Tip(ctx, d.run.Landing)
	if err != nil {
		tip = cmp.Or(h.LastLanded(), d.run.Origin) // a branch of the run's own is made again
	}
	if request.File != "" {
		if c, err = d.readCorrections(ctx, h, request, tip); err != nil {
			return c, err
		}
	}
	landed, err := d.landedSince(ctx, h.Run)
	if err != nil {
		return c, err
	}
	toRun, passedOver, chosen := map[string]record.Spec{}, map[string]bool{}, chosenByHand(h, landed)
	for _, spec := range d.specs {
		toRun[spec.ID] = spec
	}
	for _, id := range slices.Concat(c.drop, c.leave) {
		passedOver[id] = true
	}
	for i, old := range h.Specs {
		state := h.States[i]
		spec, corrected := toRun[old.ID]
		if !corrected {
			spec = old
		}
		delete(toRun, old.ID)
		if state.Status.Good() || passedOver[old.ID] || state.Dropped && !corrected {
			continue
		}
		d.holdsModelsWork = d.holdsModelsWork || old.ByModel()
		taken, err := d.takenOver(ctx, old, spec, state, chosen[old.ID] || landed[branchOf(old, state)], tip)
		switch {
		case err != nil:
			return c, err
		case taken.Given != nil:
			d.specs = append(d.specs, taken) // the last of an id counts
			if taken.Reviewer(d.config) != "" {
				toRun[spec.ID] = taken
			}
		case corrected || !state.Unjudged || spec.Reviewer(d.config) != old.Reviewer(h.Settings.Config):
			toRun[spec.ID] = spec
		}
	}
	return c, d.equip(ctx, slices.Collect(maps.Values(toRun)))
}

// chosenByHand returns the tasks of which the user has landed a candidate's branch.
func chosenByHand(h record.History, landed map[string]bool) map[string]bool {
	chosen := map[string]bool{}
	for i, spec := range h.Specs {
		if spec.Flow.Role == record.Candidate && landed[h.States[i].KeptOn] {
			chosen[spec.Flow.Of] = true
		}
	}
	return chosen
}

func (d *draft) readCorrections(ctx context.Context, h record.History, request ResumeRequest, tip string) (c correction, err error) {
	if h.Run.Kind != record.FromFile {
		return c, badInput(fmt.Errorf("run %s was not started from a task file", h.Run.ID))
	}
	data, err := d.readTaskFile(request.File)
	if err != nil {
		return c, badInput(err)
	}
	all, err := d.expandTasks(ctx, request.File, data, request.Inputs, nil, tip)
	if d.specs = all; err == nil && len(request.Only) > 0 {
		d.specs, err = d.expandTasks(ctx, request.File, data, request.Inputs, request.Only, tip)
	}
	picked := map[string]bool{}
	for _, spec := range all {
		picked[spec.ID] = false
	}
	for _, spec := range d.specs {
		picked[spec.ID] = true
	}
	for _, spec := range h.Specs {
		written := spec.ID
		if spec.Flow.Planned {
			written = spec.Group
		} else if spec.Flow.Role != "" && !picked[spec.Flow.Of] { // a task that is left as it was keeps all its candidates
			written = spec.Flow.Of
		}
		switch isPicked, inFile := picked[written]; {
		case isPicked || spec.Spawn != nil:
		case inFile:
			c.leave = append(c.leave, spec.ID)
		default:
			c.drop = append(c.drop, spec.ID)
		}
	}
	d.specs = append(d.specs, replanned(h, d.specs)...)
	return c, err
}

// replanned returns the tasks that plans have made, as copies of the corrected tasks that they were made from.
func replanned(h record.History, corrected []record.Spec) (members []record.Spec) {
	index := func(id string) int {
		return slices.IndexFunc(h.Specs, func(spec record.Spec) bool { return spec.ID == id })
	}
	for _, model := range corrected {
		if model.Flow.TasksFrom == "" {
			continue
		}
		if from := index(model.Flow.TasksFrom); from >= 0 {
			members = append(members, workflow.Read[workflow.Plan](h.States[from].Result).Specs(model)...)
		}
	}
	return slices.DeleteFunc(members, func(member record.Spec) bool { return index(member.ID) < 0 })
}

// landedSince returns the branches that `land` has put on a run's target since it ended.
func (d *draft) landedSince(ctx context.Context, ended record.Run) (map[string]bool, error) {
	runs, err := call(ctx, d.Client, protocol.Runs, protocol.RunsRequest{})
	landed := map[string]bool{}
	for _, run := range runs {
		if run.Kind != record.FromBranches || run.Target != ended.Target || !run.Activated.After(ended.Ended) {
			continue
		}
		m, err := d.mirrorOf(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		for _, task := range m.tasks {
			landed[task.ID] = landed[task.ID] || task.State.Status == record.Landed
		}
	}
	return landed, err
}

// branchOf returns the branch that holds a task's unlanded work, or "".
func branchOf(spec record.Spec, state record.State) string {
	if spec.Given != nil {
		return spec.Given.Branch
	}
	return state.KeptOn
}

// takenOver returns a task as the change on its branch, if the user has landed
// that or committed to it. Otherwise the result has no Given.
func (d *draft) takenOver(ctx context.Context, old, spec record.Spec, state record.State, landed bool, tip string) (record.Spec, error) {
	branch := branchOf(old, state)
	switch {
	case landed:
		spec.Given = &record.Given{}
		return spec, nil
	case branch == "" || spec.Command != old.Command || spec.Prompt != old.Prompt:
		return record.Spec{}, nil
	}
	now, err := d.branchSpec(ctx, branch, tip)
	if old.Given == nil {
		if err != nil || now.Given.Change.Commit == state.KeptCommit || d.isOutdated(ctx, now.Given.Change.Commit) {
			return record.Spec{}, nil //nolint:nilerr // without its branch, the task carries on from its pin
		}
		d.notices = append(d.notices, spec.ID+" is taken as you left it on "+branch)
	} else if err == nil && len(old.Given.Paths) > 0 { // a session asked for the landing, so it is still held for review
		now.Given.ByModel = true
		now.Given.Paths, err = d.repo.ChangedPaths(ctx, now.Given.Change)
	}
	spec.Given, spec.Message = now.Given, now.Message
	return spec, err
}

// isOutdated reports whether a branch only holds earlier work of the run's, as it does in the clone of an earlier orchestrator.
func (d *draft) isOutdated(ctx context.Context, commit string) bool {
	pins, _ := d.repo.Pins(ctx, d.run.ID+"/branch") // without them, the gate judges the branch
	return slices.ContainsFunc(slices.Collect(maps.Values(pins)), func(pin worktree.Change) bool { return pin.Commit == commit })
}
