package worktree

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"coppice/internal/git"
	"coppice/worktree/internal/culprit"
)

// Rehearsal is what the gate made of changes together. They are named by their place among those given.
type Rehearsal struct {
	GateRuns int
	// Conflicted holds the files of changes that could not be tested, since they conflict with the tip or with an earlier one.
	Conflicted map[int][]string
	Failures   []Failure
}

// Failure is a set of changes that fails the gate. If it has several, each passes
// alone. If it has none, the target fails by itself.
type Failure struct {
	Changes []int
	// Detail is the part of the gate's output that matters, and Log the file with all of it.
	Detail, Log string
}

// Rehearse runs the gate on the changes together, stacked as the queue would, and
// finds those to blame if it fails. Nothing lands, and the queue does not wait
// for it or remember its verdicts. Every run is on this machine, and confined if the gate has Confine.
func (q *Queue) Rehearse(ctx context.Context, target Target, gate Gate, changes []Change) (Rehearsal, error) {
	gate.Judge = nil
	r := &rehearsal{Rehearsal: Rehearsal{Conflicted: map[int][]string{}}, runs: map[string]gateRun{}}
	aside := &Queue{repo: q.repo, pool: q.pool, logs: q.logs, ctx: ctx}
	aside.vacated = sync.NewCond(&aside.mu)
	r.batch = &batch{lane: &lane{Queue: aside, target: target}, gate: gate, user: q.repo.withEnv(gate.Env)}
	var err error
	if r.tip, err = r.user.Tip(ctx, target); err != nil {
		return Rehearsal{}, fmt.Errorf("read the target: %w", err)
	}
	pin := stackPins + "rehearsal-" + rand.Text()
	defer func() { _ = q.repo.Unpin(context.WithoutCancel(ctx), []string{pin}) }() // the next daemon removes one that is left
	if err = r.hold(pin, changes); err == nil {
		err = r.search()
	}
	return r.Rehearsal, err
}

type rehearsal struct {
	*batch
	Rehearsal
	// places maps the entries that can be stacked together to the changes given.
	places []int
	runs   map[string]gateRun // by set of entries
}

// hold pins the changes, which may be snapshots, and keeps as entries those that stack.
func (r *rehearsal) hold(pin string, changes []Change) error {
	parents := []string{r.tip}
	for _, c := range changes {
		parents = append(parents, c.Commit)
	}
	holder, err := r.user.git().CommitTree(r.ctx, git.NewCommit{Tree: r.tip + "^{tree}", Parents: parents, Message: "Keep changes under test"})
	if err != nil {
		return err
	}
	if err := r.repo.Pin(r.ctx, pin, holder); err != nil {
		return err
	}
	top := layer{commit: r.tip}
	for place, c := range changes {
		e := &entry{Submission: Submission{ID: fmt.Sprint(place), Change: c, Message: "Work in progress"}}
		if top, err = r.put(top, e); err != nil {
			return err
		}
		if e.layer.refusal.Verdict == Conflicted {
			r.Conflicted[place] = e.layer.refusal.Paths
		} else {
			r.entries, r.places = append(r.entries, e), append(r.places, place)
		}
	}
	return nil
}

// put returns top with e on it, or as it was if e adds nothing or conflicts.
func (r *rehearsal) put(top layer, e *entry) (layer, error) {
	if err := r.layerOn(top.commit, e); err != nil || e.layer.commit == "" {
		return top, err
	}
	return e.layer, nil
}

func (r *rehearsal) search() error {
	all := make([]int, len(r.entries))
	for i := range all {
		all[i] = i
	}
	if len(all) == 0 {
		return nil
	}
	if red, err := r.fails(all); err != nil || !red {
		return err
	}
	findings := []culprit.Finding{nil}
	targetRed, err := r.fails(nil)
	if err == nil && !targetRed {
		findings, err = culprit.Together(len(all), r.fails)
	}
	for _, found := range findings {
		run := r.runs[fmt.Sprint(found)]
		failure := Failure{Detail: run.detail, Log: run.log}
		for _, i := range found {
			failure.Changes = append(failure.Changes, r.places[i])
		}
		r.Failures = append(r.Failures, failure)
	}
	return err
}

// fails runs the gate on some of the entries.
func (r *rehearsal) fails(set []int) (failed bool, err error) {
	if run, known := r.runs[fmt.Sprint(set)]; known {
		return !run.green, nil
	}
	top := layer{commit: r.tip}
	for _, e := range r.pick(set) {
		if top, err = r.put(top, e); err != nil {
			return false, err
		}
	}
	changed, err := r.changedIn(top.commit)
	if err != nil {
		return false, err
	}
	run, err := r.runGate(trial{commit: top.commit, changed: changed})
	if err != nil {
		return false, err
	}
	r.GateRuns++
	r.runs[fmt.Sprint(set)] = run
	return !run.green, nil
}

// changedIn lists what commit changes. For the tip alone it is, as in the queue, those of the entries' paths that it has.
func (r *rehearsal) changedIn(commit string) (paths []string, err error) {
	if commit != r.tip {
		return r.user.git().ChangedPaths(r.ctx, r.tip, commit)
	}
	for _, e := range r.entries {
		edits, err := r.editsOf(e)
		if err != nil {
			return nil, err
		}
		paths = append(paths, git.Paths(slices.DeleteFunc(slices.Clone(edits), func(e git.Edit) bool { return e.Old == git.Entry{} }))...)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths))), nil
}
