package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"coppice/configs"
	"coppice/orchestrator/internal/courier"
	"coppice/orchestrator/internal/record"
	"coppice/orchestrator/internal/repository"
	"coppice/worktree"
)

const replicaPrefix = "branch."

// replica is a bundle of a branch that Coppice has made, from which a standby makes that branch again.
// A run's own branch has one for each landing, which builds on the one before.
type replica struct{ run, commit, branch string }

func (r replica) name() string { return replicaPrefix + r.run + "." + r.commit + "." + r.branch }

func replicaOf(name string) (replica, bool) {
	rest, ok := strings.CutPrefix(name, replicaPrefix)
	if fields := strings.SplitN(rest, ".", 3); ok && len(fields) == 3 {
		return replica{fields[0], fields[1], fields[2]}, true
	}
	return replica{}, false
}

// pin records the branch's last replica that this clone has sent or taken in, so that a branch which the user deletes stays deleted.
func (r replica) pin() string {
	return fmt.Sprintf("%s/branch/%.8x", r.run, sha256.Sum256([]byte(r.branch)))
}

// ground is what a run's branches build on, and a standby can get by itself.
type ground struct {
	run, origin string
	target      worktree.Target
}

func groundOf(run record.Run, config configs.Config) ground {
	return ground{run.ID, run.Origin, worktree.Target{Branch: run.Target, Remote: remoteOf(config)}}
}

// keep puts work on a branch that outlasts this orchestrator.
func (e *Engine) keep(ctx context.Context, repo *repository.Repo, g ground, id, commit, previous string) (string, error) {
	branch, err := repo.Keep(ctx, g.run, id, commit, previous)
	if err == nil {
		e.replicate(ctx, g, branch, commit)
	}
	return branch, err
}

// replicate reports whether it has stored a replica, less the history of have. Without one the branch is still here, so the run goes on.
func (e *Engine) replicate(ctx context.Context, g ground, branch, commit string, have ...string) bool {
	if e.fleet == nil || !e.fleet.Movable {
		return false
	}
	base, r := g.origin, replica{g.run, commit, branch}
	if tip, err := e.repo.Tip(ctx, g.target); err == nil && g.target.Remote != "" {
		base = tip
	}
	sent, err := e.fleet.Courier.Send(ctx, r.name(), commit, append(have, base))
	if sent && err == nil {
		err = e.repo.Pin(ctx, r.pin(), commit)
	}
	if err != nil {
		e.Notify(g.run, "a standby will not have the branch "+branch+": "+err.Error())
	}
	return sent && err == nil
}

// replicateLanding comes before a run's own branch moves, so that a standby has all that is recorded as landed there.
func (e *Engine) replicateLanding(ctx context.Context, landing worktree.Target, commit string) {
	var g ground
	var have []string
	owner, _ := ask(e, func() (*run, error) { // it fails only as the daemon ends
		for _, r := range e.active {
			if r.Landing == landing && r.HasOwnBranch() {
				g, have = groundOf(r.Run, r.config), strings.Fields(r.replicated)
				return r, nil
			}
		}
		return nil, nil
	})
	if owner != nil && e.replicate(ctx, g, landing.Branch, commit, have...) {
		e.post(func() { owner.replicated = commit })
	}
}

// replicas returns those of each run, oldest first.
func (e *Engine) replicas(ctx context.Context) (map[string][]replica, error) {
	if e.fleet == nil {
		return nil, nil
	}
	blobs, err := courier.Bundles.List(ctx, e.bus)
	byRun := map[string][]replica{}
	for _, blob := range blobs {
		if r, ok := replicaOf(blob.Name); ok && !blob.Unfinished {
			byRun[r.run] = append(byRun[r.run], r)
		}
	}
	return byRun, err
}

// restoreBranches makes those of a run's branches that an orchestrator in another clone has made or moved.
func (e *Engine) restoreBranches(ctx context.Context, run string, replicas []replica) error {
	if len(replicas) == 0 {
		return nil
	}
	pins, err := e.repo.Pins(ctx, run)
	if err != nil {
		return err
	}
	latest := map[string]replica{}
	for _, r := range replicas {
		latest[r.branch] = r
	}
	maps.DeleteFunc(latest, func(_ string, r replica) bool { return pins[r.pin()].Commit == r.commit })
	if len(latest) == 0 {
		return nil
	}
	h, err := record.Load(ctx, e.bus, run)
	if err != nil || h.Position == 0 {
		return err
	}
	maps.DeleteFunc(latest, func(branch string, _ replica) bool { return !isBranchOf(h.Run, branch) })
	var problems []error
	for _, r := range slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return latest[r.branch] == replica{} || !e.lacks(r.commit) }) {
		problems = append(problems, e.receive(ctx, e.repo, r.name(), groundOf(h.Run, h.Settings.Config).target, func(bundle io.Reader) error {
			return e.repo.ReadUntrusted(ctx, bundle, r.commit)
		}))
	}
	for _, r := range latest {
		problems = append(problems, e.restoreBranch(ctx, h, r, pins[r.pin()].Commit))
	}
	return errors.Join(problems...)
}

// isBranchOf reports whether a run makes such a branch. Workers write to the store too, so a replica's name may say any.
func isBranchOf(run record.Run, branch string) bool {
	return run.HasOwnBranch() && branch == run.Landing.Branch ||
		strings.HasPrefix(branch, "coppice/"+run.ID+"/") || strings.HasPrefix(branch, "coppice-"+run.ID+"-")
}

// restoreBranch replaces no commit but before, which Coppice put there.
func (e *Engine) restoreBranch(ctx context.Context, h record.History, r replica, before string) error {
	tip := r.commit
	if r.branch == h.Run.Landing.Branch { // a landing that was never recorded is made again
		tip = cmp.Or(h.LastLanded(), h.Run.Origin)
	}
	if e.lacks(tip) {
		return fmt.Errorf("the branch %s is only in the clone of an earlier orchestrator", r.branch)
	}
	err := e.repo.IncludeInBranch(ctx, r.branch, tip)
	if err != nil && e.repo.DeleteBranch(ctx, r.branch, before) == nil {
		err = e.repo.IncludeInBranch(ctx, r.branch, tip)
	}
	if err != nil {
		return err
	}
	return e.repo.Pin(ctx, r.pin(), r.commit)
}

// checkLanded refuses to carry on without what a run has landed on a branch that is on no remote.
func (e *Engine) checkLanded(h record.History) error {
	if last := h.LastLanded(); e.fleet != nil && h.Run.Landing.Remote == "" && last != "" && e.lacks(last) {
		return refusal("what the run has landed on %s, up to %.10s, is only in the clone of an earlier orchestrator; fetch that branch from there, and resume", h.Run.Landing.Branch, last)
	}
	return nil
}
