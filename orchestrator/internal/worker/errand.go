package worker

import (
	"context"
	"errors"

	"coppice/internal/proc"
	"coppice/messaging"
	"coppice/orchestrator/internal/protocol"
	"coppice/worktree"
)

// gateLogBytes of a gate's output go back to the orchestrator.
const gateLogBytes = 768 << 10

func (w *Worker) runErrand(ctx context.Context, errand protocol.Errand) {
	report := protocol.ErrandReport{Worker: w.member.Name, ID: errand.ID}
	tell := func(seen protocol.Parcel) error {
		report.Seen = seen
		_, err := protocol.Report.Call(ctx, w.Bus, report)
		return err
	}
	var err error
	switch {
	case errand.Peek != nil:
		var work worktree.Change
		if work, err = w.peek(ctx, *errand.Peek); err == nil {
			if err = w.ship(ctx, protocol.Parcel{Attempt: *errand.Peek, Work: work}, w.remote() && work != errand.Seen, tell); err == nil {
				return
			}
		}
		_, report.Gone = errors.AsType[messaging.Refusal](err)
	case errand.Trial != nil && w.member.Gates:
		log := proc.NewOutput(gateLogBytes)
		report.Result, err = w.try(ctx, *errand.Trial, log)
		report.Log = log.String()
	default:
		err = errors.New("this worker does not do that")
	}
	if err != nil && !report.Gone {
		report.Error = err.Error()
	}
	if ctx.Err() == nil {
		_ = tell(protocol.Parcel{}) // an errand that is not reported is given again
	}
}

// try runs a gate with this machine's environment and sandbox.
func (w *Worker) try(ctx context.Context, trial protocol.TrialErrand, log *proc.Output) (worktree.TrialResult, error) {
	if _, err := w.obtain(ctx, trial.Commit, worktree.Target{}); err != nil {
		return worktree.TrialResult{}, err
	}
	gate := w.member.Machine.FitGate(worktree.Gate{Command: trial.Command, Timeout: trial.Timeout, Setup: trial.Setup, Confine: trial.Confine}, trial.Variables)
	if gate.Env = gate.SlotEnv; !trial.ByModel {
		gate.Confine = nil
	}
	w.Log.Printf("gate: testing %.10s", trial.Commit)
	return w.Pool.Try(ctx, gate, trial.Trial, log)
}
